package textfile

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"
)

func readYAML(t *testing.T, text string) ([]byte, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	NewWithT(t).Expect(os.WriteFile(path, []byte(text), 0o644)).To(Succeed())
	return ReadYAML(path, 64<<10)
}

func TestEverySpellingOfAJSONStringMeansTheSameAsYAML(t *testing.T) {
	g := NewWithT(t)
	random := rand.New(rand.NewPCG(20, 0))
	pieces := []string{`\/`, `\\`, `\"`, `\b`, `\f`, `\n`, `\r`, `\t`, "/", "*a", " #", ": ", "'"}
	for _, r := range "\x00\x7f\u0085\u00a0é\u2028\ufeff\uffff😀" {
		escaped := ""
		for _, unit := range utf16.Encode([]rune{r}) {
			escaped += fmt.Sprintf(`\u%04X`, unit)
		}
		if pieces = append(pieces, escaped); r >= ' ' {
			pieces = append(pieces, string(r))
		}
	}
	for range 200 {
		value := ""
		for range 6 {
			value += pieces[random.IntN(len(pieces))]
		}
		source := "\t{\n\t\"" + value + "\"\n:\t\"" + value + "\"}"
		var want, got map[string]string
		g.Expect(json.Unmarshal([]byte(source), &want)).To(Succeed())
		text, err := readYAML(t, source)
		g.Expect(err).To(Succeed(), source)
		g.Expect(yaml.Unmarshal(text, &got)).To(Succeed(), source)
		g.Expect(got).To(Equal(want), source)
		g.Expect(strings.Count(string(text), "\n")).To(Equal(2), "lines keep their numbers")
	}
}

func TestAliasesAreBounded(t *testing.T) {
	g := NewWithT(t)
	anchor := "a: &a " + strings.Repeat("x", 1000) + "\n"
	g.Expect(readYAML(t, anchor+"b: ["+strings.Repeat("*a,", 60)+"]")).Error().To(Succeed())
	nested := "a0: &a0 []\n"
	for i := range 80 {
		nested += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, want := range map[string]string{
		anchor + "b: [" + strings.Repeat("*a,", 70) + "]": "limit of 64 KiB",
		anchor + strings.Repeat("---\nb: *a\n", 70):       "limit of 64 KiB",
		nested:       "limit of 64 KiB",
		"a: &a [*a]": "inside its own anchor",
	} {
		g.Expect(readYAML(t, text)).Error().To(MatchError(ContainSubstring(want)))
	}
}
