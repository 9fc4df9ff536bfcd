package reports

import (
	"crypto/ecdsa"
	"errors"
	"fmt"
	"time"

	"github.com/haruspex/haruspex/internal/report/signing"
)

// Trust decides whose signatures count. Keys is one. Package reports/sigstore has one for keyless signatures
// and time stamps, and is apart because of its many dependencies.
type Trust interface {
	// Open returns the statement in a bundle, if a trusted signer signed it.
	Open(bundle []byte) (statement []byte, signature Signature, err error)
}

// Signature is what was checked of a bundle.
type Signature struct {
	// Key is the one that signed it.
	Key *ecdsa.PublicKey
	// Identity and Issuer are those that the certificate of a keyless signature gives to Key.
	Identity, Issuer string
	// Timestamped and Logged say what the bundle has, whether or not it was checked.
	Timestamped, Logged bool
	// Time is when the signature existed, and TimeSource the trusted service that says so.
	// Time is zero unless that was checked against a trusted root.
	Time       time.Time
	TimeSource string
}

// Fingerprint is that of Key.
func (s Signature) Fingerprint() string {
	fingerprint, _ := signing.Fingerprint(s.Key) // a key that has verified a signature can be encoded
	return fingerprint
}

// Keys trusts what any of them signed. It does not check who made a time stamp.
type Keys []*ecdsa.PublicKey

// Open implements Trust.
func (keys Keys) Open(encoded []byte) ([]byte, Signature, error) {
	bundle, err := signing.Decode(encoded)
	if err != nil {
		return nil, Signature{}, err
	}
	if bundle.Certificate != nil {
		return nil, Signature{}, errors.New("the signature is keyless, and only keys are trusted; see --certificate-identity")
	}
	for _, key := range keys {
		if bundle.SignedBy(key) {
			return bundle.Statement, Signature{Key: key, Timestamped: bundle.Timestamp != nil}, nil
		}
	}
	switch len(keys) {
	case 0:
		err = errors.New("the signature is a key's, and no key is trusted; see --key")
	case 1:
		err = errors.New("the signature is not this key's, or what it signed was changed")
	default:
		err = fmt.Errorf("the signature is by none of the %d keys, or what it signed was changed", len(keys))
	}
	return nil, Signature{}, err
}

// Who says who signed, and keeps what was checked apart from what the signer states.
func (v *Verified) Who() string {
	who := v.Identity + ", certified for the issuer " + v.Issuer
	if v.Identity == "" {
		who = "the key " + v.Fingerprint()
	}
	if name := v.Report.Signer.StatedName(); name != "" {
		who += "; " + name
	}
	return who
}

// clockSkew is how far a report's own time may be from the trusted one before that is pointed out.
const clockSkew = 5 * time.Minute

// When says when it was signed, and on whose word.
func (v *Verified) When() string {
	format := func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }
	own := format(v.Report.FinishedAt) + ", by the signer's own clock"
	switch {
	case v.Time.IsZero() && v.Timestamped:
		return own + "; its time stamp was not checked, which takes --trusted-root"
	case v.Time.IsZero():
		return own
	}
	when := "no later than " + format(v.Time) + ", according to " + v.TimeSource
	if v.Time.Sub(v.Report.FinishedAt).Abs() > clockSkew {
		when += "; but the report says " + own
	}
	return when
}
