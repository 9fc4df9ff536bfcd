package plaintext

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestNoTextGivesACommandAndJSONKeepsItsValue(t *testing.T) {
	g, random := NewWithT(t), rand.New(rand.NewPCG(1, 2))
	pieces := strings.Split(":|::|#|##|[|vso[|\n|\r|\t| |\\|\"|a|é|\u0085|\u00a0|\u200b|\u2028|\u202e|\x7f", "|")
	harmless := Not(MatchRegexp("(?m)^[\\s\\p{Z}]*::|##(vso)?\\[|[\r\u0085\u2028\u202e]"))
	for range 2000 {
		var text, decoded string
		for range random.IntN(8) {
			text += pieces[random.IntN(len(pieces))]
		}
		encoded, err := json.Marshal(text)
		g.Expect(err).To(Succeed())
		g.Expect([]string{Log(text), string(JSON(encoded))}).To(HaveEach(harmless), "%q", text)
		g.Expect(json.Unmarshal(JSON(encoded), &decoded)).To(Succeed())
		g.Expect(decoded).To(Equal(text))
	}
}
