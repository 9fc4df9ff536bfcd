package reports_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"os"

	"github.com/haruspex/haruspex/reports"
)

func ExampleVerify() {
	dir, err := os.MkdirTemp("", "report-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		panic(err)
	}

	// A run does this part.
	path := reports.EvidencePath("acme/no-devices")
	report := &reports.Report{Command: []string{"claims", "run"}, Claims: []reports.Claim{{
		ID: "acme/no-devices", Revision: 1, Statement: "A pod cannot make a device file.", Level: reports.Required,
		Verdict: reports.Proven, Fidelity: reports.Real, Reason: reports.AsStated, Evidence: path,
	}}}
	evidence := reports.Files{path: []byte(`{"trial": {"errno": "EPERM"}, "control": {"succeeded": true}}`)}
	if err := reports.Write(dir, report, evidence, key); err != nil {
		panic(err)
	}

	// With a judge that knows no claim, the signature alone vouches for the verdicts.
	judge := func(reports.Claim, []byte) (reports.Claim, error) { return reports.Claim{}, reports.ErrUnknownClaim }
	verified, err := reports.Verify(dir, &key.PublicKey, judge)
	if err != nil {
		panic(err)
	}
	fmt.Printf("%s: %s; not judged: %s\n", verified.Report.Result, verified.Report.Headline(), verified.NotJudged)

	if err := (reports.Files{path: []byte("{}")}).Save(dir); err != nil {
		panic(err)
	}
	_, err = reports.Verify(dir, &key.PublicKey, judge)
	fmt.Println(err)
	// Output:
	// passed: 1 proven; not judged: [acme/no-devices]
	// evidence/acme/no-devices.json was changed after signing
}

// Read checks no signature. For a report that someone else made, use Verify.
func ExampleRead() {
	report, files, err := reports.Read("report")
	if err != nil {
		panic(err)
	}
	for _, c := range report.Claims {
		if c.HasFailed() {
			fmt.Printf("%s is %s: %s\n%s\n", c.ID, c.Outcome(), c.Reason, files[c.Evidence])
		}
	}
}
