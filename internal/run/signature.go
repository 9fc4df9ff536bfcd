package run

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/report/notary"
	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

const (
	maxSignerLength  = 200
	maxFailureLength = 500
	// longRun is how long a token should last to be safe.
	longRun = time.Hour
)

func (o Options) checkSigning() error {
	switch name := o.Signer; {
	case name != "" && strings.TrimSpace(name) == "":
		return errors.New("--signer is blank")
	case utf8.RuneCountInString(name) > maxSignerLength:
		return fmt.Errorf("--signer is longer than %d characters", maxSignerLength)
	case !utf8.ValidString(name) || strings.ContainsAny(name, "\t\r\n") || plaintext.Clean(name) != name:
		return errors.New("--signer must be one line of UTF-8, with no control characters")
	case o.Key != "" && o.Services.IsKeyless():
		return errors.New("--fulcio-url signs without a key, so it does not go with --key")
	}
	return o.Services.Check()
}

func (o Options) usesDefaultKey() bool { return o.Key == "" && !o.Services.IsKeyless() }

func (r *Runner) warnOfShortToken() {
	if deadline, has := r.Services.TokenDeadline(); has && time.Until(deadline) < longRun {
		r.Display.Labelled(progress.Yellow, "note", fmt.Sprintf(
			"the OIDC token expires in %s. A run that ends later cannot be signed keyless, and is incomplete",
			time.Until(deadline).Round(time.Second)))
	}
}

// SigningFailed reports whether any report is not signed as was asked.
func (r *Runner) SigningFailed() bool { return r.signingFailed }

// write keeps the verdicts if a service fails. The report is then signed with none, says so, and cannot pass.
func (d *Draft) write(ctx context.Context) (err error) {
	r, report, key := d.runner, d.Report, d.runner.key.Private
	if r.Services == (notary.Services{}) {
		return reports.Write(d.Dir, report, d.evidence, key)
	}
	local := report.Signer
	failure := r.Display.Step("sign the report", func(*progress.Task) error {
		return r.Services.Write(context.WithoutCancel(ctx), d.Dir, report, d.evidence, key) // an interrupted run too
	})
	if failure == nil {
		return nil
	}
	local.Failure = plaintext.Short(plaintext.Line(r.redactor.Text(failure.Error())), maxFailureLength)
	r.signingFailed = true
	r.Display.Labelled(progress.Red, "signing", local.Failure)
	if r.Services.IsKeyless() {
		if key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
			return err
		}
		local.MadeForThisRun = true
	}
	report.Signer = local
	return reports.Write(d.Dir, report, d.evidence, key)
}

func (d *Draft) verifyCommand() string {
	r, signer := d.runner, d.Report.Signer
	words := []string{r.Command[0], "verify", d.Dir}
	switch {
	case signer.IsKeyless():
		words = append(words, "--certificate-identity", signer.Identity, "--certificate-oidc-issuer", signer.Issuer)
	case r.Services.IsKeyless(): // that failed, and the key that stood in is nowhere else
		words = append(words, "--key", filepath.Join(d.Dir, reports.SignerFile))
	default:
		words = append(words, "--key", cmp.Or(r.key.PublicPath, "PUBLIC_KEY"))
	}
	if signer.IsKeyless() || signer.Timestamped {
		words = append(words, "--trusted-root", "TRUSTED_ROOT")
	}
	return command.Quote(words...)
}
