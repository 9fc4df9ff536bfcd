package apiserver

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// The files in a server's folder.
const (
	authorityFile   = "ca.crt"
	servingCertFile = "serving.crt"
	servingKeyFile  = "serving.key"
	tokenKeyFile    = "service-accounts.key"
	kubeconfigFile  = "kubeconfig"
)

// Policies can see who sends a request, and many excuse system:masters. So checks are kubeadm's administrator.
const adminName, adminGroup = "kubernetes-admin", "kubeadm:cluster-admins"

// writeCredentials makes a server's keys and the administrator's kubeconfig.
// It returns the settings of a superuser, whose key is never written.
func writeCredentials(dir string, port int) (superuser *rest.Config, err error) {
	ca, err := newAuthority()
	if err != nil {
		return nil, err
	}
	serving, servingErr := ca.issue(x509.Certificate{
		Subject:     pkix.Name{CommonName: "kube-apiserver"},
		IPAddresses: []net.IP{net.ParseIP(loopback)},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
	admin, adminErr := ca.issue(client(adminName, adminGroup))
	master, masterErr := ca.issue(client(user.KubeControllerManager, user.SystemPrivilegedGroup))
	tokenKey, tokenErr := keyutil.MakeEllipticPrivateKeyPEM()
	caPEM, caErr := cert.EncodeCertificates(ca.certificate)
	if err := errors.Join(servingErr, adminErr, masterErr, tokenErr, caErr); err != nil {
		return nil, err
	}

	address := fmt.Sprintf("https://%s:%d", loopback, port)
	kubeconfig := clientcmdapi.NewConfig()
	kubeconfig.Clusters[Name] = &clientcmdapi.Cluster{Server: address, CertificateAuthorityData: caPEM}
	kubeconfig.AuthInfos[Name] = &clientcmdapi.AuthInfo{ClientCertificateData: admin.cert, ClientKeyData: admin.key}
	kubeconfig.Contexts[Name] = &clientcmdapi.Context{Cluster: Name, AuthInfo: Name}
	kubeconfig.CurrentContext = Name
	superuser = &rest.Config{
		Host: address, QPS: -1, WarningHandler: rest.NoWarnings{},
		TLSClientConfig: rest.TLSClientConfig{CAData: caPEM, CertData: master.cert, KeyData: master.key},
	}
	return superuser, errors.Join(
		os.WriteFile(filepath.Join(dir, authorityFile), caPEM, 0o600),
		os.WriteFile(filepath.Join(dir, servingCertFile), serving.cert, 0o600),
		os.WriteFile(filepath.Join(dir, servingKeyFile), serving.key, 0o600),
		os.WriteFile(filepath.Join(dir, tokenKeyFile), tokenKey, 0o600),
		clientcmd.WriteToFile(*kubeconfig, filepath.Join(dir, kubeconfigFile)))
}

func client(name, group string) x509.Certificate {
	return x509.Certificate{
		Subject:     pkix.Name{CommonName: name, Organization: []string{group}},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
}

// authority signs the certificates of one server. Its key stays in memory.
type authority struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// keyPair is in PEM.
type keyPair struct{ cert, key []byte }

func newAuthority() (authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return authority{}, err
	}
	// The clock may be set back while the server runs.
	config := cert.Config{CommonName: "haruspex", NotBefore: time.Now().Add(-time.Hour)}
	certificate, err := cert.NewSelfSignedCACert(config, key)
	return authority{certificate: certificate, key: key}, err
}

func (a authority) issue(template x509.Certificate) (keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return keyPair{}, err
	}
	template.NotBefore, template.NotAfter = a.certificate.NotBefore, a.certificate.NotAfter
	template.KeyUsage = x509.KeyUsageDigitalSignature
	signed, err := x509.CreateCertificate(rand.Reader, &template, a.certificate, key.Public(), a.key)
	if err != nil {
		return keyPair{}, err
	}
	certPEM, certErr := cert.EncodeCertificates(&x509.Certificate{Raw: signed})
	keyPEM, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
	return keyPair{cert: certPEM, key: keyPEM}, errors.Join(certErr, keyErr)
}
