package session

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	ktypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/haruspex/haruspex/internal/buildinfo"
	"github.com/haruspex/haruspex/internal/kube/disrupt"
	"github.com/haruspex/haruspex/internal/kube/guard"
)

// existingRate is in requests a second, for each worker. That cluster has other work to do.
const existingRate = 50

// Existing is how a cluster that Haruspex did not create is reached, and what the run may do there.
// It holds no credential.
type Existing struct {
	// Kubeconfig is empty for the cluster that this process runs in.
	Kubeconfig string `json:"kubeconfig,omitempty"`
	Context    string `json:"context,omitempty"`
	// IsPeer is set for the run's second cluster.
	IsPeer bool `json:"isPeer,omitempty"`
	// ReadOnly allows reads and dry runs alone.
	ReadOnly bool `json:"readOnly,omitempty"`
	// Namespace, if set, is the user's, and the only one that the run uses.
	Namespace  string `json:"namespace,omitempty"`
	Intrusive  bool   `json:"intrusive,omitempty"`
	Disruptive bool   `json:"disruptive,omitempty"`
	// Workloads are the user's own that may get faults.
	Workloads []disrupt.Workload `json:"workloads,omitempty"`
	// Pulls is set if nodes get the run's images from a registry.
	Pulls      bool                  `json:"pulls,omitempty"`
	PullSecret ktypes.NamespacedName `json:"pullSecret,omitzero"`
	// HidesNodes is set if the user may not read them.
	HidesNodes bool      `json:"hidesNodes,omitempty"`
	Admission  Admission `json:"admission,omitzero"`
	// PodAddresses are those of the first probe. They show which address families pods have.
	PodAddresses []netip.Addr `json:"podAddresses,omitempty"`
}

// Admission is what the cluster makes of the run's pods. Each text that is set has the cluster's own words.
type Admission struct {
	// RefusesRoot makes the run's pods fit the restricted level, and WantsLimits gives them limits.
	RefusesRoot      string `json:"refusesRoot,omitempty"`
	WantsLimits      string `json:"wantsLimits,omitempty"`
	AddsLimits       string `json:"addsLimits,omitempty"`
	RefusesPrivilege string `json:"refusesPrivilege,omitempty"`
	// AssignsIDs is set if it chooses the user of a pod that names none, as OpenShift does.
	// A restricted pod then names none, and one that must be root says so.
	AssignsIDs bool `json:"assignsIDs,omitempty"`
}

// Load reads only the file that the user named, as kubectl would, and never falls back to other credentials.
// It fixes Context, so that a change of the file's current one does not move a run to another cluster.
func (f *Existing) Load() (*rest.Config, error) {
	if f.Kubeconfig == "" {
		return rest.InClusterConfig()
	}
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: f.Kubeconfig}
	file, err := readKubeconfig(f.Kubeconfig)
	if err != nil {
		return nil, err
	}
	if f.Context = cmp.Or(f.Context, file.CurrentContext); file.Contexts[f.Context] == nil {
		wanted := fmt.Sprintf("context %q", f.Context)
		if f.Context == "" {
			wanted = "current context"
		}
		return nil, fmt.Errorf("%s has no %s; its contexts are: %.300s",
			f.Kubeconfig, wanted, cmp.Or(strings.Join(slices.Sorted(maps.Keys(file.Contexts)), ", "), "none"))
	}
	return clientcmd.NewNonInteractiveClientConfig(*file, f.Context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
}

// SharedNamespace is the value of --namespace, or "".
func (s Session) SharedNamespace() string { return cmp.Or(s.Existing, &Existing{}).Namespace }

// Config returns the settings of every client of the run. On a cluster of the user's they have the guard in them.
func (s Session) Config() (config *rest.Config, err error) {
	if s.Existing == nil {
		if config, err = clientcmd.BuildConfigFromFlags("", s.Kind.Kubeconfig); err == nil {
			config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
		}
		return config, err
	}
	if config, err = s.Existing.Load(); err != nil {
		return nil, err
	}
	config.QPS, config.Burst, config.WarningHandler = existingRate, 2*existingRate, rest.NoWarnings{}
	config.UserAgent = "haruspex/" + buildinfo.Tool().Version + " run/" + s.RunID
	var rules guard.Rules
	if f := s.Existing; !f.ReadOnly {
		rules = guard.Rules{
			Owns:       s.owns,
			Shared:     f.Namespace != "",
			Label:      RunLabel,
			RunID:      s.RunID,
			Intrusive:  f.Intrusive,
			Disruptive: f.Disruptive,
			Creating:   s.noteMade,
			Workloads:  f.Workloads,
			Made:       func(name string) bool { return s.Made()(name) },
		}
	}
	return config, rules.Apply(config)
}

// Client returns a client for Config.
func (s Session) Client() (kubernetes.Interface, error) {
	config, err := s.Config()
	if err != nil {
		return nil, err
	}
	return kubernetes.NewForConfig(config)
}

// NamespaceName returns a new name that shows the namespace to be the run's.
func (s Session) NamespaceName(base string) string {
	const maxBase = 45
	return strings.TrimSuffix(base[:min(len(base), maxBase)], "-") + "-" + s.RunID + "-" + NewID()
}

func (s Session) owns(namespace string) bool {
	if namespace == s.AgentNamespace() || s.SharedNamespace() != "" {
		return namespace == s.AgentNamespace()
	}
	return strings.HasPrefix(namespace, NamespacePrefix) && strings.Contains(namespace, "-"+s.RunID+"-")
}

// made is an object that a run was about to create on a cluster of the user's.
// The sweep then needs no right to anything else.
type made struct {
	Resource        schema.GroupVersionResource
	Namespace, Name string
}

func (s Session) madeFile() string {
	if s.Existing != nil && s.Existing.IsPeer {
		return filepath.Join(s.Dir, "made-on-peer-"+s.RunID)
	}
	return filepath.Join(s.Dir, "made-"+s.RunID)
}

func (s Session) noteMade(resource schema.GroupVersionResource, namespace, name string) error {
	file, err := os.OpenFile(s.madeFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(made{resource, namespace, name}), file.Close())
}

func (s Session) readMade() (all []made, err error) {
	content, err := os.ReadFile(s.madeFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for line := range bytes.Lines(content) {
		var one made
		if json.Unmarshal(line, &one) == nil { // a line that was cut short was never sent
			all = append(all, one)
		}
	}
	return all, err
}

// Made returns a test of whether an object is the run's, or is named after one.
// In the user's namespace, others are none of its business.
func (s Session) Made() func(name string) bool {
	all, _ := s.readMade() // then nothing is taken for the run's
	return func(name string) bool {
		return s.SharedNamespace() == "" || slices.ContainsFunc(all, func(m made) bool {
			return name == m.Name || strings.HasPrefix(name, m.Name+"-")
		})
	}
}
