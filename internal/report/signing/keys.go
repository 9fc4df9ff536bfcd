package signing

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/secure-systems-lab/go-securesystemslib/encrypted"

	"github.com/haruspex/haruspex/internal/text/textfile"
)

const (
	maxKeySize   = 64 << 10
	privateBlock = "PRIVATE KEY"
	publicBlock  = "PUBLIC KEY"
)

var errWrongAlgorithm = errors.New("not an ECDSA P-256 key; `haruspex keygen` or `cosign generate-key-pair` makes one")

// LoadPrivateKey reads a PKCS #8, SEC 1 or encrypted cosign key. It calls password only for the last.
func LoadPrivateKey(path string, password func() ([]byte, error)) (*ecdsa.PrivateKey, error) {
	block, err := readBlock(path)
	if err != nil {
		return nil, err
	}
	key, err := parsePrivateKey(block, password)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

func parsePrivateKey(block *pem.Block, password func() ([]byte, error)) (*ecdsa.PrivateKey, error) {
	if block.Type == "ENCRYPTED PRIVATE KEY" || strings.Contains(block.Headers["Proc-Type"], "ENCRYPTED") {
		return nil, errors.New("this key is encrypted with a passphrase in openssl's format, and only cosign's is read; " +
			"`openssl pkey -in KEY -out NEW_KEY` writes it without the passphrase")
	}
	der := block.Bytes
	switch block.Type {
	case privateBlock:
	case "EC PRIVATE KEY":
		key, err := x509.ParseECPrivateKey(der)
		if err != nil {
			return nil, fmt.Errorf("the key is damaged: %w", err)
		}
		return key, checkCurve(&key.PublicKey)
	case "ENCRYPTED SIGSTORE PRIVATE KEY", "ENCRYPTED COSIGN PRIVATE KEY":
		secret, err := password()
		if err != nil {
			return nil, err
		}
		if der, err = encrypted.Decrypt(der, secret); err != nil {
			return nil, fmt.Errorf("cannot decrypt this cosign key; is COSIGN_PASSWORD right? (%w)", err)
		}
	case publicBlock:
		return nil, errors.New("this is a public key, and signing needs the private one")
	default:
		return nil, fmt.Errorf("holds a %q: %w", block.Type, errWrongAlgorithm)
	}
	parsed, err := x509.ParsePKCS8PrivateKey(der)
	if err != nil {
		return nil, fmt.Errorf("the key is damaged: %w", err)
	}
	key, ok := parsed.(*ecdsa.PrivateKey)
	if !ok {
		return nil, errWrongAlgorithm
	}
	return key, checkCurve(&key.PublicKey)
}

// LoadPublicKey reads a PEM public key, as Haruspex and cosign write it.
func LoadPublicKey(path string) (*ecdsa.PublicKey, error) {
	block, err := readBlock(path)
	if err != nil {
		return nil, err
	}
	if block.Type != publicBlock {
		return nil, fmt.Errorf("%s holds a %q, and verifying needs the public key", path, block.Type)
	}
	parsed, err := x509.ParsePKIXPublicKey(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("%s: the key is damaged: %w", path, err)
	}
	key, ok := parsed.(*ecdsa.PublicKey)
	if !ok || checkCurve(key) != nil {
		return nil, fmt.Errorf("%s: %w", path, errWrongAlgorithm)
	}
	return key, nil
}

func checkCurve(key *ecdsa.PublicKey) error {
	if key.Curve != elliptic.P256() {
		return errWrongAlgorithm
	}
	return nil
}

func readBlock(path string) (*pem.Block, error) {
	text, err := textfile.Read(path, maxKeySize)
	if err != nil {
		return nil, err
	}
	// Keys get pasted from indented YAML and from CI settings.
	var trimmed bytes.Buffer
	for line := range strings.Lines(string(text)) {
		trimmed.WriteString(strings.TrimSpace(line) + "\n")
	}
	var keys []*pem.Block
	for block, rest := pem.Decode(trimmed.Bytes()); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "EC PARAMETERS" { // openssl ecparam writes these before the key
			keys = append(keys, block)
		}
	}
	if len(keys) != 1 {
		return nil, fmt.Errorf("%s must hold one key in PEM form (-----BEGIN ...), and it holds %d", path, len(keys))
	}
	return keys[0], nil
}

// EncodePublicKey returns key in PEM form.
func EncodePublicKey(key *ecdsa.PublicKey) ([]byte, error) {
	der, err := x509.MarshalPKIXPublicKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: publicBlock, Bytes: der}), err
}

// Fingerprint is the SHA-256 of the key in base64, which cosign also uses as a bundle's key hint.
func Fingerprint(key *ecdsa.PublicKey) (string, error) {
	der, err := x509.MarshalPKIXPublicKey(key)
	sum := sha256.Sum256(der)
	return base64.StdEncoding.EncodeToString(sum[:]), err
}
