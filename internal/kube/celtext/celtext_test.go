package celtext

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestOneLineKeepsTheMeaning(t *testing.T) {
	for expression, want := range map[string]string{
		"a &&\n\tb // it's b\n|| c\n": "a && b || c",
		`a == "http://x  y" // z`:     `a == "http://x  y"`,
		"a == '''x\ny'''":             `a == '''x\ny'''`,
		`r"\" + "//"`:                 `r"\" + "//"`,
		"a == \"open\n":               "a == \"open\n",
	} {
		NewWithT(t).Expect(OneLine(expression)).To(Equal(want))
	}
}
