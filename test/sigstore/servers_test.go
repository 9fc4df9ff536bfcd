//go:build integration

package sigstore

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/report/signing"
)

const (
	workflow = "https://ci.example/platform/clusters/nightly.yml@refs/heads/main"
	// requestToken is what a job shows to the CI, to get an OIDC token.
	requestToken = "the-job's-own-secret"
)

// instance is a private Sigstore. Only its CI, which issues the tokens, is a stand-in.
type instance struct {
	*WithT
	t   *testing.T
	dir string
	// These are URLs.
	ci, fulcio, certificateLog, rekor, authority string
	ciKey                                        *rsa.PrivateKey
}

func newInstance(t *testing.T) *instance {
	t.Helper()
	if os.Getenv("HARUSPEX_TEST_SIGSTORE") == "" {
		t.Skip("HARUSPEX_TEST_SIGSTORE is not set; `make e2e-signing` sets it")
	}
	s := &instance{WithT: NewWithT(t), t: t, dir: t.TempDir()}
	s.startCI()
	s.startAuthority()
	logPort := s.freePort()
	s.certificateLog = "http://127.0.0.1:" + logPort + "/ct"
	s.startFulcio()
	s.startRekor(s.startLogs(logPort))
	return s
}

func (s *instance) startCI() {
	var err error
	s.ciKey, err = rsa.GenerateKey(rand.Reader, 2048)
	s.Expect(err).To(Succeed())
	mux := http.NewServeMux()
	mux.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"issuer": %q, "jwks_uri": %q}`, s.ci, s.ci+"/keys")
	})
	mux.HandleFunc("/keys", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"keys": [{"kty": "RSA", "alg": "RS256", "e": "AQAB", "n": %q}]}`,
			base64.RawURLEncoding.EncodeToString(s.ciKey.N.Bytes()))
	})
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+requestToken {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fmt.Fprintf(w, `{"value": %q}`, s.token(r.URL.Query().Get("audience")))
	})
	server := httptest.NewServer(mux)
	s.t.Cleanup(server.Close)
	s.ci = server.URL
}

func (s *instance) token(audience string) string {
	encode, now := base64.RawURLEncoding.EncodeToString, time.Now().Unix()
	claims := fmt.Appendf(nil, `{"iss": %q, "aud": %q, "sub": "nightly", "workflow": %q, "iat": %d, "exp": %d}`,
		s.ci, audience, workflow, now, now+1800)
	signed := encode([]byte(`{"alg": "RS256"}`)) + "." + encode(claims)
	digest := sha256.Sum256([]byte(signed))
	signature, _ := rsa.SignPKCS1v15(nil, s.ciKey, crypto.SHA256, digest[:]) // Fulcio would refuse a bad one
	return signed + "." + encode(signature)
}

func (s *instance) startAuthority() {
	port := s.freePort()
	// Its clock monitor would call public time servers.
	s.start("timestamp-server", "serve", "--host=127.0.0.1", "--port="+port, "--disable-ntp-monitoring")
	s.authority = "http://127.0.0.1:" + port + "/api/v1/timestamp"
	s.write("authority.pem", s.await(s.authority+"/certchain"))
}

func (s *instance) startFulcio() {
	s.write("fulcio.yaml", fmt.Appendf(nil, `
oidc-issuers:
  %[1]s: {issuer-url: "%[1]s", client-id: sigstore, type: ci-provider, ci-provider: example}
ci-issuer-metadata:
  example: {subject-alternative-name-template: "{{ .workflow }}"}
`, s.ci))
	port := s.freePort()
	s.start("fulcio", "serve", "--ca=ephemeralca", "--config-path=fulcio.yaml", "--ct-log-url="+s.certificateLog,
		"--host=127.0.0.1", "--port="+port, "--grpc-host=127.0.0.1", "--grpc-port="+s.freePort(),
		"--metrics-port="+s.freePort(), "--legacy-unix-domain-socket=@fulcio-"+port)
	s.fulcio = "http://127.0.0.1:" + port
	var trusted struct {
		Chains []struct{ Certificates []string }
	}
	s.Expect(json.Unmarshal(s.await(s.fulcio+"/api/v2/trustBundle"), &trusted)).To(Succeed())
	s.write("fulcio.pem", []byte(trusted.Chains[0].Certificates[0]))
}

func (s *instance) startLogs(port string) (trillianPort string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	s.Expect(err).To(Succeed())
	private, err := x509.MarshalPKCS8PrivateKey(key)
	s.Expect(err).To(Succeed())
	public, err := signing.EncodePublicKey(&key.PublicKey)
	s.Expect(err).To(Succeed())
	s.write("certificate-log.der", private)
	s.write("certificate-log.pub", public)
	s.start("logs", "--listen=127.0.0.1:"+port, "--roots=fulcio.pem", "--key=certificate-log.der")
	return string(s.await("http://127.0.0.1:" + port + "/trillian-port"))
}

func (s *instance) startRekor(trillianPort string) {
	port := s.freePort()
	s.start("rekor-server", "serve", "--port="+port, "--trillian_log_server.port="+trillianPort,
		"--rekor_server.hostname=rekor.example", "--enable_retrieve_api=false",
		"--enabled_api_endpoints=getPublicKey,createLogEntry")
	s.rekor = "http://127.0.0.1:" + port
	s.write("rekor.pub", s.await(s.rekor+"/api/v1/log/publicKey"))
}

func (s *instance) start(program string, args ...string) {
	cmd := exec.CommandContext(s.t.Context(), filepath.Join(os.Getenv("HARUSPEX_TEST_SIGSTORE"), program), args...)
	log, err := os.CreateTemp(s.dir, program+"-*.log")
	s.Expect(err).To(Succeed())
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, []string{"HOME=" + s.dir}, log, log
	s.Expect(cmd.Start()).To(Succeed())
	s.t.Cleanup(func() {
		_ = cmd.Wait() // the end of the test has killed it
		if printed, _ := os.ReadFile(log.Name()); s.t.Failed() {
			s.t.Logf("%s printed:\n%s", program, printed[max(0, len(printed)-1500):])
		}
		log.Close()
	})
}

// await returns the page, once its server is up.
func (s *instance) await(url string) (page []byte) {
	s.Eventually(func(g Gomega) {
		request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, url, nil)
		g.Expect(err).To(Succeed())
		response, err := http.DefaultClient.Do(request)
		g.Expect(err).To(Succeed())
		defer response.Body.Close()
		g.Expect(response.StatusCode).To(Equal(http.StatusOK))
		page, err = io.ReadAll(response.Body)
		g.Expect(err).To(Succeed())
	}, 30*time.Second, 200*time.Millisecond).Should(Succeed(), url)
	return page
}

func (s *instance) freePort() string {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	s.Expect(err).To(Succeed())
	s.Expect(listener.Close()).To(Succeed())
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func (s *instance) write(name string, content []byte) {
	s.Expect(os.WriteFile(filepath.Join(s.dir, name), content, 0o600)).To(Succeed())
}
