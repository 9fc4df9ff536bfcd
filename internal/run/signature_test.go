package run_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/report/notary"
	"github.com/haruspex/haruspex/internal/report/signing"
	"github.com/haruspex/haruspex/internal/run"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

func TestAFailingServiceKeepsTheVerdictsAndIsNoPass(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "refused "+r.Header.Get("Authorization"), http.StatusForbidden)
	}))
	defer server.Close()
	claims := base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"sub": "job", "exp": %d}`, time.Now().Unix()+600))
	t.Setenv("SIGSTORE_ID_TOKEN", "eyJhbGciOiJSUzI1NiJ9."+claims+".c2ln")
	unknown := func(reports.Claim, []byte) (reports.Claim, error) { return reports.Claim{}, reports.ErrUnknownClaim }
	judge := func([]byte) catalog.Judgement { return catalog.Judgement{Verdict: reports.Proven, Reason: "as seen"} }

	for want, services := range map[string]notary.Services{
		"gave no time stamp": {TimestampURL: server.URL},
		"token expires in":   {FulcioURL: server.URL, RekorURL: server.URL},
	} {
		g := NewWithT(t)
		isolate(t)
		f := &fake{claims: []*catalog.Claim{
			{ID: "a/first", Revision: 1, Level: reports.Required, Fidelity: reports.Real, Judge: judge},
		}}
		options := run.Options{Out: t.TempDir(), Signer: "Platform team", Services: services}
		options.Command = []string{"haruspex"}
		var printed bytes.Buffer
		display := progress.New(&printed)
		g.Expect(run.Run(t.Context(), f, f, options, display)).To(Equal(reports.Incomplete))
		display.Close()
		g.Expect(printed.String()).To(And(
			ContainSubstring(want), ContainSubstring("not signed as was asked"), Not(ContainSubstring(claims))))
		g.Expect(printed.String()).To(ContainSubstring(`"Platform team", by the signer's own statement`))

		key, err := signing.LoadPublicKey(filepath.Join(options.Out, reports.SignerFile))
		g.Expect(err).To(Succeed())
		verified, err := reports.Verify(options.Out, key, unknown)
		g.Expect(err).To(Succeed())
		g.Expect(verified.Report).To(And(
			HaveField("Result", reports.Incomplete), HaveField("Claims", ConsistOf(HaveField("Verdict", reports.Proven))),
			HaveField("Signer.Name", "Platform team"),
			HaveField("Signer.Failure", And(ContainSubstring("403"), Not(ContainSubstring(claims)))),
		))
	}
}
