package notary

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/digitorus/timestamp"
	. "github.com/onsi/gomega"
	"github.com/sigstore/sigstore-go/pkg/fulcio/certificate"
	"github.com/sigstore/sigstore-go/pkg/root"

	"github.com/haruspex/haruspex/reports"
	"github.com/haruspex/haruspex/reports/sigstore"
)

const identity, issuer = "ci@example.com", "https://issuer.example"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newKey() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

// standIn is a time-stamp authority and a Fulcio that can misbehave. `make e2e-signing` has the real ones.
type standIn struct {
	key, stampKey *ecdsa.PrivateKey
	ca, stamper   *x509.Certificate
	// alter changes a stamp before it is signed.
	alter    func(*timestamp.Timestamp)
	wrongKey bool
	// tokens gets the header of each request for a certificate.
	tokens chan string
}

func newStandIn() *standIn {
	s := &standIn{key: newKey(), stampKey: newKey(), alter: func(*timestamp.Timestamp) {}, tokens: make(chan string, 9)}
	s.ca = &x509.Certificate{
		Subject: pkix.Name{CommonName: "root"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	s.ca = s.issue(s.ca, s.key.Public())
	purpose := must(asn1.Marshal([]asn1.ObjectIdentifier{{1, 3, 6, 1, 5, 5, 7, 3, 8}}))
	s.stamper = s.issue(&x509.Certificate{
		Subject:         pkix.Name{CommonName: "stamps"},
		ExtraExtensions: []pkix.Extension{{Id: asn1.ObjectIdentifier{2, 5, 29, 37}, Critical: true, Value: purpose}},
	}, s.stampKey.Public())
	return s
}

func (s *standIn) issue(template *x509.Certificate, key crypto.PublicKey) *x509.Certificate {
	template.SerialNumber = big.NewInt(time.Now().UnixNano())
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Minute), time.Now().Add(time.Hour)
	return must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, s.ca, key, s.key))))
}

func (s *standIn) stamp(w http.ResponseWriter, r *http.Request) {
	request := must(timestamp.ParseRequest(must(io.ReadAll(r.Body))))
	stamp := &timestamp.Timestamp{
		HashAlgorithm: request.HashAlgorithm, HashedMessage: request.HashedMessage,
		Time: time.Now(), Policy: asn1.ObjectIdentifier{1, 2, 3},
	}
	s.alter(stamp)
	must(w.Write(must(stamp.CreateResponseWithOpts(s.stamper, s.stampKey, crypto.SHA256))))
}

func (s *standIn) certify(w http.ResponseWriter, r *http.Request) {
	s.tokens <- r.Header.Get("Authorization")
	var request struct {
		PublicKeyRequest struct{ PublicKey struct{ Content string } }
	}
	_ = json.NewDecoder(r.Body).Decode(&request) // the next lines fail then
	block, _ := pem.Decode([]byte(request.PublicKeyRequest.PublicKey.Content))
	key := must(x509.ParsePKIXPublicKey(block.Bytes))
	if s.wrongKey {
		key = newKey().Public()
	}
	leaf := s.issue(&x509.Certificate{
		EmailAddresses: []string{identity}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning},
		ExtraExtensions: []pkix.Extension{{Id: certificate.OIDIssuerV2, Value: must(asn1.Marshal(issuer))}},
	}, key)
	fmt.Fprintf(w, `{"signedCertificateDetachedSct": {"chain": {"certificates": [%q]}}}`,
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: leaf.Raw}))
}

func (s *standIn) root() *root.TrustedRoot {
	return must(root.NewTrustedRoot(root.TrustedRootMediaType01,
		[]root.CertificateAuthority{&root.FulcioCertificateAuthority{Root: s.ca}}, nil,
		[]root.TimestampingAuthority{&root.SigstoreTimestampingAuthority{Root: s.ca, Leaf: s.stamper}}, nil))
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func tokenFor(lifetime time.Duration) string {
	claims := fmt.Appendf(nil, `{"sub": "job", "exp": %d}`, time.Now().Add(lifetime).Unix())
	return "e30." + base64.RawURLEncoding.EncodeToString(claims) + ".c2ln"
}

// inJob sets all the variables that a token may come from.
func inJob(t *testing.T, token, gitHubURL string) {
	t.Helper()
	t.Setenv(tokenVariable, token)
	t.Setenv(gitHubURLVariable, gitHubURL)
	t.Setenv(gitHubTokenVariable, "job-secret")
}

func write(t *testing.T, services Services, key *ecdsa.PrivateKey) (dir string, err error) {
	t.Helper()
	dir = t.TempDir()
	return dir, services.Write(t.Context(), dir, &reports.Report{FinishedAt: time.Now()}, nil, key)
}

func TestATimeStampIsTriedAgainAndVerifies(t *testing.T) {
	g, s, key := NewWithT(t), newStandIn(), newKey()
	var requests atomic.Int32
	flaky := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 1 {
			panic(http.ErrAbortHandler)
		}
		s.stamp(w, r)
	})
	dir, err := write(t, Services{TimestampURL: flaky}, key)
	g.Expect(err).To(Succeed())
	verified, err := reports.VerifyWith(dir, sigstore.Trust{Keys: reports.Keys{&key.PublicKey}, Root: s.root()}, nil)
	g.Expect(err).To(Succeed())
	g.Expect(verified.Time).To(BeTemporally("~", time.Now(), time.Minute))
}

func TestGitHubIsAskedForATokenOnlyWhenSigning(t *testing.T) {
	g, s, token := NewWithT(t), newStandIn(), tokenFor(time.Minute)
	asked := make(chan string, 9)
	inJob(t, "", serve(t, func(w http.ResponseWriter, r *http.Request) {
		asked <- r.URL.RawQuery + " " + r.Header.Get("Authorization")
		fmt.Fprintf(w, `{"value": %q}`, token)
	})+"?api-version=2.0")
	services := Services{FulcioURL: serve(t, s.certify), TimestampURL: serve(t, s.stamp)}
	g.Expect(services.CheckToken()).To(Succeed())
	g.Expect(asked).To(BeEmpty())

	dir, err := write(t, services, nil)
	g.Expect(err).To(Succeed())
	g.Expect(asked).To(Receive(Equal("api-version=2.0&audience=sigstore Bearer job-secret")))
	g.Expect(s.tokens).To(Receive(Equal("Bearer " + token)))
	trust := sigstore.Trust{Identities: []sigstore.Identity{{Name: identity, Issuer: issuer}}, Root: s.root()}
	g.Expect(reports.VerifyWith(dir, trust, nil)).To(HaveField("Identity", identity))
	g.Expect(filepath.Join(dir, reports.SignerFile)).NotTo(BeAnExistingFile())
}

func TestATokenFileIsReadAgainWhenSigning(t *testing.T) {
	g, s, file := NewWithT(t), newStandIn(), filepath.Join(t.TempDir(), "token")
	inJob(t, tokenFor(time.Minute), "")
	services := Services{FulcioURL: serve(t, s.certify), TimestampURL: serve(t, s.stamp), TokenFile: file}
	g.Expect(os.WriteFile(file, []byte(tokenFor(time.Minute)), 0o600)).To(Succeed())
	g.Expect(services.CheckToken()).To(Succeed())

	renewed := tokenFor(time.Hour)
	g.Expect(os.WriteFile(file, []byte("\ufeff"+renewed+"\r\n"), 0o600)).To(Succeed())
	g.Expect(write(t, services, nil)).Error().To(Succeed())
	g.Expect(s.tokens).To(Receive(Equal("Bearer " + renewed)))

	g.Expect(os.WriteFile(file, []byte(tokenFor(-time.Minute)), 0o600)).To(Succeed())
	_, err := write(t, services, nil)
	g.Expect(err).To(MatchError(ContainSubstring("--identity-token-file expired at")))
}

func TestATokenThatCannotWorkIsRefusedAtTheStart(t *testing.T) {
	g, services := NewWithT(t), Services{FulcioURL: "http://127.0.0.1:1"}
	for token, want := range map[string]string{
		"":                              "id-token: write",
		"hunter2":                       "must be one JWT",
		`"` + tokenFor(time.Hour) + `"`: "no quotes",
		"hunter2.hunter2.hunter2":       "not a JWT",
		tokenFor(-time.Minute):          "$SIGSTORE_ID_TOKEN expired at",
	} {
		inJob(t, token, "")
		g.Expect(services.CheckToken()).To(MatchError(And(ContainSubstring(want), Not(ContainSubstring("hunter2")))))
	}
	services.TokenFile = tokenFor(time.Hour)
	g.Expect(services.CheckToken()).To(MatchError(And(ContainSubstring("not the token"), Not(ContainSubstring("e30")))))
	services.TokenFile = os.DevNull
	g.Expect(services.CheckToken()).To(MatchError(ContainSubstring("regular file")))
}

func TestAWrongAnswerIsAFailureAndWritesNothing(t *testing.T) {
	inJob(t, tokenFor(time.Hour), "")
	good, otherData, late, otherKey, otherPurpose := newStandIn(), newStandIn(), newStandIn(), newStandIn(), newStandIn()
	otherData.alter = func(stamp *timestamp.Timestamp) { stamp.HashedMessage[0] ^= 1 }
	late.alter = func(stamp *timestamp.Timestamp) { stamp.Time = stamp.Time.Add(2 * time.Hour) }
	otherKey.wrongKey = true
	otherPurpose.alter = func(stamp *timestamp.Timestamp) { stamp.AddTSACertificate = true }
	otherPurpose.stamper = otherPurpose.issue(
		&x509.Certificate{ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning}}, otherPurpose.stampKey.Public())
	fulcio, stamps := serve(t, good.certify), serve(t, good.stamp)
	for want, services := range map[string]Services{
		"no time stamp: timestamp authority returned 404": {TimestampURL: serve(t, answer(404, ""))},
		"--timestamp-url gave no time stamp":              {TimestampURL: serve(t, answer(200, "<html>"))},
		"for another signature":                           {TimestampURL: serve(t, otherData.stamp)},
		"not for time stamps":                             {TimestampURL: serve(t, otherPurpose.stamp)},
		"a clock is wrong":                                {FulcioURL: fulcio, TimestampURL: serve(t, late.stamp)},
		"Fulcio returned 401":                             {FulcioURL: serve(t, answer(401, "")), TimestampURL: stamps},
		"for another key":                                 {FulcioURL: serve(t, otherKey.certify), TimestampURL: stamps},
		"--rekor-url did not record":                      {FulcioURL: fulcio, RekorURL: serve(t, answer(400, "{}"))},
		"answer could not be read":                        {FulcioURL: fulcio, RekorURL: serve(t, answer(201, "{}"))},
	} {
		dir, err := write(t, services, newKey())
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)))
		NewWithT(t).Expect(os.ReadDir(dir)).To(BeEmpty(), want)
	}
}
