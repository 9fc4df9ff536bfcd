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

func TestAnErrorOfHelmQuotesNoValue(t *testing.T) {
	for cause, changes := range map[string]tree{
		"the values of db are not a mapping": {
			"web/values.yaml":          "db: postgres://MARK",
			"web/charts/db/Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.0}",
		},
		"is too weak": {
			"web/values.yaml":      `password: 'MARK"1'`,
			"web/templates/a.yaml": `{{ fail (printf "%q is too weak" .Values.password) }}`,
		},
	} {
		enterChart(t, changes)
		_, err := (&Reader{}).Read([]string{"web"})
		NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring(cause), Not(ContainSubstring("MARK")))))
	}
}
