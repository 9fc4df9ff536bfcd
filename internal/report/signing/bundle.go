// Package signing signs in-toto statements as Sigstore bundles that stock cosign verifies offline.
package signing

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"
)

const (
	bundleMediaType = "application/vnd.dev.sigstore.bundle.v0.3+json"
	// PayloadType is that of an in-toto statement.
	PayloadType = "application/vnd.in-toto+json"
)

var errChanged = errors.New("was changed after signing")

// Bundle is a signed statement. It has either a KeyHint or a Certificate.
type Bundle struct {
	Statement, Signature []byte
	// KeyHint is the key's fingerprint.
	KeyHint string
	// Certificate, in DER form, is that of a keyless signature.
	Certificate []byte
	// Timestamp is an RFC 3161 response over Signature, if there is one.
	Timestamp []byte
	// LogEntry is a transparency log's entry, if there is one.
	LogEntry json.RawMessage
}

// Sign returns a bundle that holds the statement and key's signature of it.
func Sign(statement []byte, key *ecdsa.PrivateKey) (*Bundle, error) {
	hint, err := Fingerprint(&key.PublicKey)
	if err != nil {
		return nil, err
	}
	signature, err := ecdsa.SignASN1(rand.Reader, key, signedDigest(statement))
	return &Bundle{Statement: statement, Signature: signature, KeyHint: hint}, err
}

// SignedBy reports whether key made the signature, and is the one that the bundle names.
func (b *Bundle) SignedBy(key *ecdsa.PublicKey) bool {
	hint, err := Fingerprint(key)
	return err == nil && hint == b.KeyHint && ecdsa.VerifyASN1(key, signedDigest(b.Statement), b.Signature)
}

func signedDigest(statement []byte) []byte {
	sum := sha256.Sum256(dsse.PAE(PayloadType, statement))
	return sum[:]
}

// bundleJSON has only the fields that cosign needs: it tolerates no others, not even an empty keyid.
type bundleJSON struct {
	MediaType string `json:"mediaType"`
	Material  struct {
		PublicKey struct {
			Hint string `json:"hint"`
		} `json:"publicKey,omitzero"`
		Certificate struct {
			RawBytes []byte `json:"rawBytes"`
		} `json:"certificate,omitzero"`
		LogEntries [1]json.RawMessage `json:"tlogEntries,omitzero"`
		Time       struct {
			Stamps [1]struct {
				Signed []byte `json:"signedTimestamp"`
			} `json:"rfc3161Timestamps"`
		} `json:"timestampVerificationData,omitzero"`
	} `json:"verificationMaterial"`
	Envelope struct {
		Payload     []byte          `json:"payload"`
		PayloadType string          `json:"payloadType"`
		Signatures  []signatureJSON `json:"signatures"`
	} `json:"dsseEnvelope"`
}

type signatureJSON struct {
	Sig []byte `json:"sig"`
}

// Encode returns the bundle as a report holds it.
func (b *Bundle) Encode() ([]byte, error) {
	out := bundleJSON{MediaType: bundleMediaType}
	out.Material.PublicKey.Hint = b.KeyHint
	out.Material.Certificate.RawBytes = b.Certificate
	out.Material.LogEntries[0] = b.LogEntry
	out.Material.Time.Stamps[0].Signed = b.Timestamp
	out.Envelope.Payload, out.Envelope.PayloadType = b.Statement, PayloadType
	out.Envelope.Signatures = []signatureJSON{{b.Signature}}
	encoded, err := json.Marshal(out)
	return append(encoded, '\n'), err
}

// Parse reads a bundle in any layout, and checks nothing.
func Parse(encoded []byte) (*Bundle, error) {
	var in bundleJSON
	if err := json.Unmarshal(encoded, &in); err != nil {
		return nil, fmt.Errorf("not a Sigstore bundle: %w", err)
	}
	if count := len(in.Envelope.Signatures); count != 1 {
		return nil, fmt.Errorf("holds %d signatures, not one", count)
	}
	return &Bundle{
		Statement:   in.Envelope.Payload,
		Signature:   in.Envelope.Signatures[0].Sig,
		KeyHint:     in.Material.PublicKey.Hint,
		Certificate: in.Material.Certificate.RawBytes,
		Timestamp:   in.Material.Time.Stamps[0].Signed,
		LogEntry:    in.Material.LogEntries[0],
	}, nil
}

// Decode reads a report's bundle, and checks all that takes no key and no trusted root.
func Decode(encoded []byte) (*Bundle, error) {
	b, err := Parse(encoded)
	if err != nil {
		return nil, err
	}
	// No signature covers the rest of the bundle, so it must be exactly as Encode writes it.
	canonical, err := b.Encode()
	if err != nil || !bytes.Equal(canonical, encoded) {
		return nil, errChanged
	}
	if b.Certificate == nil && b.LogEntry != nil {
		return nil, errChanged
	}
	if b.Timestamp != nil {
		if _, err := b.StampedAt(); err != nil {
			return nil, err
		}
	}
	return b, nil
}
