package selinux

import (
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
)

func TestChangePolicyIsValidated(t *testing.T) {
	r := claimtest.Recorded(t, changePolicyIsValidated)
	r.RefutedWhen("any word is taken", func(a *answers) { a.Misspelt = a.Recursive })
	r.RefutedWhen("Recursive is refused", func(a *answers) { a.Recursive = a.Misspelt })
	r.RefutedWhen("MountOption ignores its gate", func(a *answers) { a.MountGate = !a.MountGate })
	r.RefutedWhen("the refusal is for another field", func(a *answers) { a.Misspelt.Fields = []string{"spec.containers"} })
}
