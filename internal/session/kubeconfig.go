package session

import (
	"fmt"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/haruspex/haruspex/internal/text/textfile"
)

const maxKubeconfigSize = 16 << 20

// readKubeconfig is client-go's loader within the limits of every other file that the user names.
func readKubeconfig(path string) (*clientcmdapi.Config, error) {
	text, err := textfile.ReadYAML(path, maxKubeconfigSize)
	if err != nil {
		return nil, err
	}
	file, err := clientcmd.Load(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not a kubeconfig: %w", path, err)
	}
	for _, cluster := range file.Clusters {
		cluster.LocationOfOrigin = path
	}
	for _, user := range file.AuthInfos {
		user.LocationOfOrigin = path
	}
	return file, clientcmd.ResolveLocalPaths(file)
}
