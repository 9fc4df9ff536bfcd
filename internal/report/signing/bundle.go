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
	payloadType     = "application/vnd.in-toto+json"
)

// ErrWrongSignature is Open's error for a sound bundle that another key may have signed.
var ErrWrongSignature = errors.New("the signature is not this key's, or what it signed was changed")

// bundle has only the fields that cosign needs: it tolerates no others, not even an empty keyid.
type bundle struct {
	MediaType            string `json:"mediaType"`
	VerificationMaterial struct {
		PublicKey struct {
			Hint string `json:"hint"`
		} `json:"publicKey"`
	} `json:"verificationMaterial"`
	Envelope envelope `json:"dsseEnvelope"`
}

type envelope struct {
	Payload     []byte      `json:"payload"`
	PayloadType string      `json:"payloadType"`
	Signatures  []signature `json:"signatures"`
}

type signature struct {
	Sig []byte `json:"sig"`
}

// Sign returns a bundle that holds the statement and key's signature of it.
func Sign(statement []byte, key *ecdsa.PrivateKey) ([]byte, error) {
	sig, err := ecdsa.SignASN1(rand.Reader, key, signedDigest(statement))
	if err != nil {
		return nil, err
	}
	return encodeBundle(statement, sig, &key.PublicKey)
}

// Open returns the statement in a bundle, if key signed it.
func Open(encoded []byte, key *ecdsa.PublicKey) ([]byte, error) {
	var decoded bundle
	if err := json.Unmarshal(encoded, &decoded); err != nil {
		return nil, fmt.Errorf("not a Sigstore bundle: %w", err)
	}
	if count := len(decoded.Envelope.Signatures); count != 1 {
		return nil, fmt.Errorf("holds %d signatures, not one", count)
	}
	statement, sig := decoded.Envelope.Payload, decoded.Envelope.Signatures[0].Sig
	if !ecdsa.VerifyASN1(key, signedDigest(statement), sig) {
		return nil, ErrWrongSignature
	}
	// No signature covers the rest of the bundle, so it must be exactly as Sign writes it.
	canonical, err := encodeBundle(statement, sig, key)
	if err == nil && !bytes.Equal(canonical, encoded) {
		err = errors.New("was changed after signing")
	}
	if err != nil {
		return nil, err
	}
	return statement, nil
}

func signedDigest(statement []byte) []byte {
	sum := sha256.Sum256(dsse.PAE(payloadType, statement))
	return sum[:]
}

func encodeBundle(statement, sig []byte, key *ecdsa.PublicKey) ([]byte, error) {
	hint, err := Fingerprint(key)
	if err != nil {
		return nil, err
	}
	signed := bundle{
		MediaType: bundleMediaType,
		Envelope:  envelope{Payload: statement, PayloadType: payloadType, Signatures: []signature{{Sig: sig}}},
	}
	signed.VerificationMaterial.PublicKey.Hint = hint
	encoded, err := json.Marshal(signed)
	return append(encoded, '\n'), err
}
