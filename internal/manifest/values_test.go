package manifest

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAnErrorQuotesNoValue(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  password: "
	for text, cause := range map[string]string{
		"PASSWORD=MARK":       "but a single value",
		"[MARK]":              "but an array",
		secret + "*MARK":      "starts with * needs quotes",
		secret + "{{ MARK }}": "starts with { needs quotes",
		secret + "!!int MARK": "as a !!int",
		"{apiVersion: v1, kind: Pod, metadata: {name: p, creationTimestamp: MARK}}": "is not a time",
	} {
		_, err := (&Reader{Stdin: strings.NewReader(text)}).Read([]string{Stdin})
		NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring(cause), Not(ContainSubstring("MARK")))))
	}
}
