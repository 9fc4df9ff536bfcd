package signing

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
)

func noPassword() ([]byte, error) { return nil, errors.New("asked for a password") }

func saved(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "saved")
	NewWithT(t).Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

func generated(t *testing.T) (key *ecdsa.PrivateKey, private, public string) {
	t.Helper()
	dir := t.TempDir()
	key, err := GenerateKeyPair(filepath.Join(dir, "key"), filepath.Join(dir, "pub"))
	NewWithT(t).Expect(err).To(Succeed())
	privateText, _ := os.ReadFile(filepath.Join(dir, "key"))
	publicText, _ := os.ReadFile(filepath.Join(dir, "pub"))
	return key, string(privateText), string(publicText)
}

func block(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func TestKeysAsPeopleSaveThem(t *testing.T) {
	g := NewWithT(t)
	key, private, public := generated(t)
	for name, save := range map[string]func(string) string{
		"as written":       func(s string) string { return s },
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"byte-order mark":  func(s string) string { return "\ufeff" + s },
		"no final newline": strings.TrimSpace,
		"indented":         func(s string) string { return "  " + strings.ReplaceAll(s, "\n", " \n  ") },
		"after a comment":  func(s string) string { return "# our key\n\n" + s },
		"UTF-16": func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		},
	} {
		g.Expect(LoadPrivateKey(saved(t, save(private)), noPassword)).
			To(Satisfy(func(k *ecdsa.PrivateKey) bool { return key.Equal(k) }), name)
		g.Expect(LoadPublicKey(saved(t, save(public)))).
			To(Satisfy(func(k *ecdsa.PublicKey) bool { return key.PublicKey.Equal(k) }), name)
	}
	sec1, _ := x509.MarshalECPrivateKey(key)
	fromOpenSSL := block("EC PARAMETERS", []byte{6}) + block("EC PRIVATE KEY", sec1)
	g.Expect(LoadPrivateKey(saved(t, fromOpenSSL), noPassword)).To(Satisfy(func(k *ecdsa.PrivateKey) bool {
		return key.Equal(k)
	}))
}

func TestBadKeysNameTheirFault(t *testing.T) {
	g := NewWithT(t)
	_, private, public := generated(t)
	p384, _ := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	_, edwards, _ := ed25519.GenerateKey(rand.Reader)
	p384DER, _ := x509.MarshalPKCS8PrivateKey(p384)
	edwardsDER, _ := x509.MarshalPKCS8PrivateKey(edwards)
	for content, want := range map[string]string{
		"":                                    "it holds 0",
		private[:len(private)/2]:              "it holds 0",
		private + private:                     "it holds 2",
		public:                                "this is a public key",
		block(privateBlock, []byte("junk")):   "damaged",
		block(privateBlock, p384DER):          "not an ECDSA P-256 key",
		block(privateBlock, edwardsDER):       "not an ECDSA P-256 key",
		block("OPENSSH PRIVATE KEY", p384DER): `holds a "OPENSSH PRIVATE KEY"`,
		strings.Repeat("x", maxKeySize+1):     "larger than the limit of 64 KiB",
	} {
		_, err := LoadPrivateKey(saved(t, content), noPassword)
		g.Expect(err).To(MatchError(ContainSubstring(want)))
	}
	_, err := LoadPublicKey(saved(t, private))
	g.Expect(err).To(MatchError(ContainSubstring("needs the public key")))
}

func TestGenerateIsPrivateAndReplacesNothing(t *testing.T) {
	g := NewWithT(t)
	dir := filepath.Join(t.TempDir(), "new")
	private, public := filepath.Join(dir, "key"), filepath.Join(dir, "pub")
	var winners atomic.Int32
	var racers sync.WaitGroup
	for range 8 {
		racers.Go(func() {
			if _, err := GenerateKeyPair(private, public); err == nil {
				winners.Add(1)
			} else if !errors.Is(err, fs.ErrExist) {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	g.Expect(winners.Load()).To(BeEquivalentTo(1))
	g.Expect(os.Stat(private)).To(HaveField("Mode()", fs.FileMode(0o600)))
	g.Expect(os.ReadDir(dir)).To(HaveLen(2))
	key, err := LoadPrivateKey(private, noPassword)
	g.Expect(err).To(Succeed())
	g.Expect(LoadPublicKey(public)).To(Satisfy(func(k *ecdsa.PublicKey) bool { return key.PublicKey.Equal(k) }))
}

func TestAnEncryptedOpenSSLKeyIsNamedAsSuch(t *testing.T) {
	headers := map[string]string{"Proc-Type": "4,ENCRYPTED", "DEK-Info": "AES-256-CBC,00"}
	traditional := pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Headers: headers, Bytes: []byte("sealed")})
	for _, content := range []string{block("ENCRYPTED PRIVATE KEY", []byte("sealed")), string(traditional)} {
		NewWithT(t).Expect(LoadPrivateKey(saved(t, content), noPassword)).Error().To(
			MatchError(And(ContainSubstring("encrypted with a passphrase"), ContainSubstring("openssl pkey"))))
	}
}
