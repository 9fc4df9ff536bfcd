package signing

import (
	"bytes"
	"crypto"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/digitorus/pkcs7"
	"github.com/digitorus/timestamp"
)

const maxTimestampSize = 64 << 10

// StampedAt returns the time in the time stamp, if that is for the bundle's signature.
// Anyone can make such a stamp: only a trusted root shows who did.
func (b *Bundle) StampedAt() (_ time.Time, err error) {
	if len(b.Timestamp) > maxTimestampSize {
		return time.Time{}, fmt.Errorf("the time stamp is larger than %d KiB", maxTimestampSize>>10)
	}
	defer func() {
		if recover() != nil { // the PKCS #7 parser reads past the end of some damaged input
			err = errors.New("the time stamp is damaged")
		}
	}()
	stamp, err := timestamp.ParseResponse(b.Timestamp)
	if err != nil {
		return time.Time{}, fmt.Errorf("the time stamp is damaged: %w", err)
	}
	digest := sha256.Sum256(b.Signature)
	if stamp.HashAlgorithm != crypto.SHA256 || !bytes.Equal(stamp.HashedMessage, digest[:]) {
		return time.Time{}, errors.New("the time stamp is for another signature")
	}
	return stamp.Time, checkStampSigner(stamp.RawToken)
}

// checkStampSigner closes a gap in Sigstore's verifier, which asks for the purpose of the first certificate in a stamp,
// and not of the one that signed it. Any other certificate under the authority's root could then sign stamps.
func checkStampSigner(token []byte) error {
	message, err := pkcs7.Parse(token)
	if err != nil {
		return err
	}
	if len(message.Signers) != 1 {
		return fmt.Errorf("the time stamp has %d signers, not one", len(message.Signers))
	}
	signer := message.GetOnlySigner() // nil if it is left to the trusted root
	if signer != nil && !slices.Equal(signer.ExtKeyUsage, []x509.ExtKeyUsage{x509.ExtKeyUsageTimeStamping}) {
		return errors.New("the time stamp is signed with a certificate that is not for time stamps")
	}
	return nil
}
