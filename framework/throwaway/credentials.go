package throwaway

import (
	"crypto/rand"
	"fmt"

	"k8s.io/client-go/util/cert"

	"github.com/haruspex/haruspex/framework/lab"
)

const (
	certificateFile, keyFile = "serving.crt", "serving.key"
	tokensFile               = "tokens.csv"
	kubeconfigFile           = "kubeconfig"
	schedulerFile            = "scheduler.yaml"
)

// credentials open one throwaway API server and nothing else.
type credentials struct {
	certificate, key []byte
	token            string
}

func newCredentials() credentials {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	lab.Check(err, "making a certificate")
	return credentials{certificate: certificate, key: key, token: rand.Text()}
}

func (c credentials) files(schedulerConfig string) map[string][]byte {
	return map[string][]byte{
		certificateFile: c.certificate,
		keyFile:         c.key,
		tokensFile:      fmt.Appendf(nil, "%s,admin,admin,system:masters\n", c.token),
		kubeconfigFile: fmt.Appendf(nil, `apiVersion: v1
kind: Config
current-context: local
contexts: [{name: local, context: {cluster: local, user: admin}}]
clusters: [{name: local, cluster: {server: "https://127.0.0.1:%d", certificate-authority: %q}}]
users: [{name: admin, user: {token: %q}}]
`, apiServerPort, file(certificateFile), c.token),
		schedulerFile: fmt.Appendf(nil, "%s\nclientConnection: {kubeconfig: %q}\nleaderElection: {leaderElect: false}\n",
			schedulerConfig, file(kubeconfigFile)),
	}
}
