package sigstore_test

import (
	"fmt"

	"github.com/haruspex/haruspex/reports"
	"github.com/haruspex/haruspex/reports/sigstore"
)

// Accept only reports that one workflow signed, with no key to hand out.
func ExampleTrust() {
	root, err := sigstore.LoadRoot("trusted_root.json")
	if err != nil {
		panic(err)
	}
	trust := sigstore.Trust{Root: root, Identities: []sigstore.Identity{{
		Name:   "https://github.com/acme/claims/.github/workflows/nightly.yaml@refs/heads/main",
		Issuer: "https://token.actions.githubusercontent.com",
	}}}

	// With a judge that knows no claim, the signature alone vouches for the verdicts.
	judge := func(reports.Claim, []byte) (reports.Claim, error) { return reports.Claim{}, reports.ErrUnknownClaim }
	verified, err := reports.VerifyWith("report", trust, judge)
	if err != nil {
		panic(err)
	}
	fmt.Println(verified.Report.Result, verified.Who(), verified.When())
}
