package target

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/kube/disrupt"
	"github.com/haruspex/haruspex/internal/session"
)

// ExistingOptions are the flags that name a cluster of the user's, and say what may be done there.
type ExistingOptions struct {
	Kubeconfig, Context string
	InCluster           bool
	// PeerKubeconfig and PeerContext name a second cluster, for the claims that need one.
	PeerKubeconfig, PeerContext string
	// Name is for the report.
	Name                  string
	Namespace, PullSecret string
	Allow                 []string
	// ReadOnly is for a command that only looks.
	ReadOnly bool
	// Workloads are the user's own that a check may put under faults.
	Workloads []disrupt.Workload
}

// IsNamed reports whether the user has named a cluster.
func (o ExistingOptions) IsNamed() bool { return o.Kubeconfig != "" || o.InCluster }

// NamesPeer reports whether the user has named a second cluster.
func (o ExistingOptions) NamesPeer() bool { return o.PeerKubeconfig != "" || o.PeerContext != "" }

// Flags returns the options as they would be typed.
func (o ExistingOptions) Flags() []string {
	flags := typed(flag{"--kubeconfig", o.Kubeconfig}, flag{"--context", o.Context}, flag{"--cluster-name", o.Name},
		flag{"--peer-kubeconfig", o.PeerKubeconfig}, flag{"--peer-context", o.PeerContext},
		flag{"--namespace", o.Namespace}, flag{"--pull-secret", o.PullSecret}, flag{"--allow", strings.Join(o.Allow, ",")})
	if o.InCluster {
		flags = append(flags, "--in-cluster")
	}
	return flags
}

// CheckUnused is for a cluster that Haruspex creates. --allow may be given there, and changes nothing.
func (o ExistingOptions) CheckUnused() error {
	if flags := o.Flags(); len(flags) > 0 && flags[0] != "--allow" {
		return fmt.Errorf("%s is for a cluster of your own; name its file with --kubeconfig", flags[0])
	}
	_, err := o.Terms()
	return err
}

// Terms checks what the user allows, and reads no file.
func (o ExistingOptions) Terms() (*session.Existing, error) {
	for _, word := range o.Allow {
		if consent := need.Consent(word); consent != need.Intrusive && consent != need.Disruptive {
			return nil, fmt.Errorf("--allow has %q; it takes intrusive and disruptive", word)
		}
	}
	if o.Namespace != "" && len(validation.IsDNS1123Label(o.Namespace)) > 0 {
		return nil, fmt.Errorf("--namespace is %q, which is not the name of a namespace", o.Namespace)
	}
	secret, err := o.pullSecret()
	if err != nil {
		return nil, err
	}
	return &session.Existing{
		Context:    o.Context,
		ReadOnly:   o.ReadOnly,
		Namespace:  o.Namespace,
		Intrusive:  slices.Contains(o.Allow, string(need.Intrusive)),
		Disruptive: slices.Contains(o.Allow, string(need.Disruptive)),
		Workloads:  o.Workloads,
		PullSecret: secret,
	}, nil
}

func (o ExistingOptions) pullSecret() (secret types.NamespacedName, _ error) {
	if o.PullSecret == "" {
		return secret, nil
	}
	namespace, name, qualified := strings.Cut(o.PullSecret, "/")
	if !qualified {
		namespace, name = o.Namespace, o.PullSecret
	}
	if len(validation.IsDNS1123Label(namespace)) > 0 || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return secret, errors.New("--pull-secret must be NAMESPACE/NAME of a Secret or, with --namespace, its NAME")
	}
	if o.Namespace != "" && namespace != o.Namespace {
		return secret, errors.New("with --namespace, --pull-secret must name a Secret in that namespace")
	}
	return types.NamespacedName{Namespace: namespace, Name: name}, nil
}
