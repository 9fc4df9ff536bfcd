package lab

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestAnAnswerKeepsOnlyWhatIsAskedFor(t *testing.T) {
	answer := Answer{
		Status: 403, Message: "policy 'theirs' denied request: No Such Key: x; licence=SECRET",
		Warnings: []string{"injected SECRET", `unknown field "spec.x", SECRET`},
	}
	NewWithT(t).Expect(answer.Keeping("no such key", "unknown field", "absent")).To(Equal(Answer{
		Status: 403, Message: "policy 'theirs' ... no such key", Warnings: []string{"unknown field"},
	}))
}
