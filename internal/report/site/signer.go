package site

import (
	"crypto/sha256"
	"fmt"

	"al.essio.dev/pkg/shellescape"

	"github.com/haruspex/haruspex/reports"
)

// signer is what the index shows of a report's signature.
type signer struct {
	// Trusted is what a reader must compare: a key's fingerprint, or an identity with its issuer.
	Trusted string
	// KeyFile is a path within the site. A keyless signature has none.
	KeyFile   string
	Who, When string
	// Flags are those of `haruspex verify`.
	Flags string
}

func newSigner(v *reports.Verified, encodedKey []byte) signer {
	s := signer{Who: v.Who(), When: v.When()}
	var flags []string
	if v.Identity != "" {
		s.Trusted = v.Identity + ", from " + v.Issuer
		flags = []string{"--certificate-identity", v.Identity, "--certificate-oidc-issuer", v.Issuer}
	} else {
		s.Trusted = v.Fingerprint()
		s.KeyFile = fmt.Sprintf("keys/%.8x.pub", sha256.Sum256(encodedKey))
		flags = []string{"--key", s.KeyFile}
	}
	if !v.Time.IsZero() {
		flags = append(flags, "--trusted-root", "TRUSTED_ROOT")
	}
	s.Flags = shellescape.QuoteCommand(flags)
	return s
}
