// Package sigstore checks keyless signatures and time stamps against a trusted root, for reports.VerifyWith.
// It never uses the network.
package sigstore

import (
	"crypto/ecdsa"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"

	"github.com/haruspex/haruspex/internal/report/signing"
	"github.com/haruspex/haruspex/internal/text/textfile"
	"github.com/haruspex/haruspex/reports"
)

const maxRootSize = 1 << 20

// LoadRoot reads a Sigstore trusted root, as `cosign trusted-root create` writes it.
func LoadRoot(path string) (*root.TrustedRoot, error) {
	text, err := textfile.Read(path, maxRootSize)
	if err != nil {
		return nil, err
	}
	trusted, err := root.NewTrustedRootFromJSON(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not a Sigstore trusted root, which `cosign trusted-root create` makes: %.300s",
			path, err.Error())
	}
	if len(trusted.FulcioCertificateAuthorities())+len(trusted.TimestampingAuthorities()) == 0 {
		return nil, fmt.Errorf("%s has no certificate authority and no time-stamp authority", path)
	}
	return trusted, nil
}

// Identity is a keyless signer. Both parts must match exactly.
type Identity struct {
	// Name is the certificate's subject alternative name, such as the URL of a workflow.
	Name string
	// Issuer is the URL of the OIDC provider.
	Issuer string
}

// Trust accepts what one of its keys or identities signed.
type Trust struct {
	Keys       reports.Keys
	Identities []Identity
	// Root has the services that are trusted. Identities need it, and without it no time stamp is checked.
	// If it has transparency logs, for signatures or for certificates, a keyless signature must be in one.
	Root *root.TrustedRoot
	// RequireTime refuses a signature whose time no service in Root vouches for.
	RequireTime bool
}

// Open implements reports.Trust.
func (t Trust) Open(encoded []byte) (_ []byte, _ reports.Signature, err error) {
	defer func() {
		if recover() != nil { // Rekor's parser panics on a log entry whose body lacks a field
			err = errors.New("it is damaged")
		}
	}()
	parts, err := signing.Decode(encoded)
	if err != nil {
		return nil, reports.Signature{}, err
	}
	open := t.openKeyed
	if parts.Certificate != nil && len(t.Identities) > 0 {
		open = t.openKeyless
	}
	signature, err := open(encoded)
	if err != nil {
		return nil, reports.Signature{}, err
	}
	if t.RequireTime && signature.Time.IsZero() {
		return nil, reports.Signature{}, errors.New("a trusted time stamp is required, and it has none")
	}
	return parts.Statement, signature, nil
}

func (t Trust) openKeyed(encoded []byte) (reports.Signature, error) {
	_, signature, err := t.Keys.Open(encoded)
	if err != nil || !signature.Timestamped || t.Root == nil {
		return signature, err
	}
	var signed bundle.Bundle
	if err := signed.UnmarshalJSON(encoded); err != nil {
		return signature, err
	}
	return signature, t.checkTimestamp(&signed, &signature)
}

func (t Trust) checkTimestamp(signed *bundle.Bundle, signature *reports.Signature) error {
	if len(t.Root.TimestampingAuthorities()) == 0 {
		return errors.New("it has a time stamp, and the trusted root has no time-stamp authority")
	}
	stamps, problems, err := verify.VerifySignedTimestamp(signed, t.Root)
	if len(stamps) == 0 {
		return fmt.Errorf("no authority in the trusted root made its time stamp: %w", errors.Join(append(problems, err)...))
	}
	signature.Time, signature.TimeSource = stamps[0].Time, strings.TrimSpace("the time-stamp authority "+stamps[0].URI)
	return nil
}

func (t Trust) openKeyless(encoded []byte) (signature reports.Signature, err error) {
	if t.Root == nil {
		return signature, errors.New("the signature is keyless, and there is no trusted root")
	}
	var signed bundle.Bundle
	if err := signed.UnmarshalJSON(encoded); err != nil {
		return signature, err
	}
	material := signed.GetVerificationMaterial()
	signature.Timestamped = material.GetTimestampVerificationData() != nil
	signature.Logged = len(material.GetTlogEntries()) > 0
	if signature.Timestamped {
		if err := t.checkTimestamp(&signed, &signature); err != nil {
			return signature, err
		}
	}
	result, err := t.checkCertificate(&signed, signature)
	if err != nil {
		return signature, err
	}
	if !signature.Timestamped {
		entry := result.VerifiedTimestamps[0]
		signature.Time, signature.TimeSource = entry.Timestamp, strings.TrimSpace("the transparency log "+entry.URI)
	}
	certified := Identity{result.Signature.Certificate.SubjectAlternativeName, result.Signature.Certificate.Issuer}
	if certified.Name == "" || certified.Issuer == "" || !slices.Contains(t.Identities, certified) {
		return signature, fmt.Errorf("it was signed by the identity %q of the issuer %q, which is not one that you named",
			certified.Name, certified.Issuer)
	}
	signature.Identity, signature.Issuer = certified.Name, certified.Issuer
	signature.Key, err = certifiedKey(&signed)
	return signature, err
}

// checkCertificate checks the signature, and that a trusted authority had certified its key at that time.
// All that the bundle has must be right, and it must have all that the root can check.
func (t Trust) checkCertificate(signed *bundle.Bundle, has reports.Signature) (*verify.VerificationResult, error) {
	var options []verify.VerifierOption
	switch {
	case has.Logged && len(t.Root.RekorLogs()) == 0:
		return nil, errors.New("it has a log entry, and the trusted root has no transparency log")
	case has.Logged:
		options = append(options, verify.WithTransparencyLog(1), verify.WithIntegratedTimestamps(1))
	case len(t.Root.RekorLogs()) > 0:
		return nil, errors.New("the trusted root has a transparency log, and the signature was not recorded in one")
	case !has.Timestamped:
		return nil, errors.New("it has no time stamp and no log entry to show that its certificate was valid")
	}
	if has.Timestamped {
		options = append(options, verify.WithSignedTimestamps(1))
	}
	if len(t.Root.CTLogs()) > 0 {
		options = append(options, verify.WithSignedCertificateTimestamps(1))
	}
	verifier, err := verify.NewVerifier(t.Root, options...)
	if err != nil {
		return nil, err
	}
	// openKeyless compares the identity, and reports.VerifyWith every file.
	return verifier.Verify(signed, verify.NewPolicy(verify.WithoutArtifactUnsafe(), verify.WithoutIdentitiesUnsafe()))
}

func certifiedKey(signed *bundle.Bundle) (*ecdsa.PublicKey, error) {
	content, err := signed.VerificationContent()
	if err != nil {
		return nil, err
	}
	key, ok := content.Certificate().PublicKey.(*ecdsa.PublicKey)
	if !ok {
		return nil, errors.New("its certificate is not for an ECDSA key")
	}
	return key, nil
}
