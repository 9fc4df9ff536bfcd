package evidence

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestLeavesKeepTheirOrderAndTheirDigits(t *testing.T) {
	arms := Arms([]byte(
		`{"trial": {"z": 12345678901234567890, "a": [{"b": "[x"}, {}], "c": [1, "", null]}, "control": true}`,
	))
	NewWithT(t).Expect(append(arms[0].Leaves(), arms[1].Leaves()...)).To(Equal([]Leaf{
		{"z", "12345678901234567890"}, {"a[0].b", "[x"}, {"a[1]", "{}"}, {"c", `1, "", null`}, {"", "true"},
	}))
}

func TestALongKeyIsNotCopiedToEachValueBelowIt(t *testing.T) {
	arms := Arms([]byte(`{"trial": {"` + strings.Repeat("k", 5000) + `": [0, 0]}, "control": 0}`))
	NewWithT(t).Expect(len(arms[0].Children[0].Children[1].Path)).To(BeNumerically("<=", maxPathLength))
}
