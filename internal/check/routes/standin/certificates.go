package standin

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/keyutil"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/check/routes/plan"
)

// backendHost is the name in the echo servers' certificate.
const backendHost = "backend.haruspex.invalid"

// keyPair is in PEM.
type keyPair struct{ certificate, key []byte }

func (k keyPair) joined() []byte { return slices.Concat(k.certificate, k.key) }

// newKeyPair returns a self-signed certificate that says which Secret it stands for.
func newKeyPair(secret string, hosts ...string) keyPair {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	lab.Check(err, "making a key")
	template := &x509.Certificate{
		Subject: pkix.Name{OrganizationalUnit: []string{secret}}, DNSNames: hosts,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	lab.Check(err, "making a certificate")
	encodedKey, err := keyutil.MarshalPrivateKeyToPEM(key)
	lab.Check(err, "encoding a key")
	return keyPair{pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), encodedKey}
}

// hostsBySecret returns the hosts for which one side is meant to serve each Secret.
// Traefik chooses a certificate by its names alone, so each gets exactly these.
func (s Setup) hostsBySecret(side func(plan.Case) plan.Expected) map[string][]string {
	hosts := map[string][]string{}
	for _, c := range s.Cases {
		secret, host := side(c).Certificate, strings.ToLower(c.Request.Host)
		if secret != "" && !slices.Contains(hosts[secret], host) {
			hosts[secret] = append(hosts[secret], host)
		}
	}
	return hosts
}

func newSecret(name, standsFor string, hosts []string) *corev1.Secret {
	pair := newKeyPair(standsFor, append(hosts, lab.Unique("unused")+".haruspex.invalid")...)
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Type: corev1.SecretTypeTLS,
		Data: map[string][]byte{corev1.TLSCertKey: pair.certificate, corev1.TLSPrivateKeyKey: pair.key},
	}
}
