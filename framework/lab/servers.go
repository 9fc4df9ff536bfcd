package lab

import "github.com/haruspex/haruspex/internal/kube/apiservers"

// APIServers is for waiting until every API server has seen a new policy, webhook or role.
func (l *Lab) APIServers() apiservers.Servers {
	if !l.OnExistingCluster() {
		return apiservers.One(l.Client)
	}
	servers, err := apiservers.Behind(l.Client, l.Framework.ClientConfig())
	Check(err, "connecting to the API servers")
	return servers
}
