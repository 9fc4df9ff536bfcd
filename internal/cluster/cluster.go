// Package cluster creates and deletes kind clusters whose nodes reach nothing but each other.
package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"

	"github.com/gofrs/flock"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/haruspex/haruspex/internal/host/engine"
	"github.com/haruspex/haruspex/internal/host/userdirs"
	"github.com/haruspex/haruspex/reports"
)

const (
	recordFile = "cluster.json"
	// ownerLabel marks the network of a cluster of ours.
	ownerLabel = "haruspex.dev/cluster"
)

// A node's host name adds "-control-plane", and must fit in 63 characters.
const maxNameLength = 40

var validName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)

// ErrNotFound is returned for a cluster that Haruspex did not create.
var ErrNotFound = errors.New("no such cluster")

// Cluster is a cluster of ours. Its record is written before any of it exists, so that it can always be deleted.
type Cluster struct {
	Name       string   `json:"name"`
	EngineName string   `json:"engine"`
	Nodes      []string `json:"nodes"`
	// PodNetwork is one of PodNetworks.
	PodNetwork string `json:"podNetwork"`
	// CreatedBy is that run's id in the ledger.
	CreatedBy string `json:"createdBy,omitempty"`
	// PeerOf names the cluster whose network this one is on, and with which it is deleted.
	PeerOf string `json:"peerOf,omitempty"`
	// EngineID and EngineHost are the engine's when the cluster was created.
	EngineID   string `json:"engineId,omitempty"`
	EngineHost string `json:"engineHost,omitempty"`
	// Ready is set once creation has finished.
	Ready       bool                 `json:"ready"`
	NodeImage   reports.Image        `json:"nodeImage"`
	Adjustments []reports.Adjustment `json:"adjustments"`
	AddOns      []AddOn              `json:"addOns,omitempty"`

	Engine *engine.Engine `json:"-"`
	dir    string
	// isNew is set if this process created the cluster, whose nodes then have only the images in loads.
	isNew bool
	// mu guards AddOns, which are installed side by side, and loads, which has Load's result for each tag.
	mu    sync.Mutex
	loads map[string]func() error
}

// CheckName refuses a name that cannot be a cluster's.
func CheckName(name string) error {
	if len(name) > maxNameLength || !validName.MatchString(name) {
		return fmt.Errorf("the cluster name %q must be 1 to %d lower-case letters, digits and inner hyphens",
			name, maxNameLength)
	}
	return nil
}

func clustersDir() (string, error) {
	state, err := userdirs.State()
	return filepath.Join(state, "clusters"), err
}

// Names lists the clusters that Haruspex has created and not deleted.
func Names() []string {
	dir, _ := clustersDir()
	entries, _ := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// Find reads a cluster's record. The caller sets its Engine.
func Find(name string) (*Cluster, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	dir, err := clustersDir()
	if err != nil {
		return nil, err
	}
	cluster := &Cluster{Name: name, PodNetwork: DefaultNetwork, dir: filepath.Join(dir, name)}
	if _, err := os.Stat(cluster.dir); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: Haruspex did not create %q; it has %v", ErrNotFound, name, Names())
	}
	record, err := os.ReadFile(filepath.Join(cluster.dir, recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return cluster, nil // its creation was killed before anything was made
	}
	if err == nil {
		err = json.Unmarshal(record, cluster)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the record in %s: %w", cluster.dir, err)
	}
	return cluster, nil
}

func (c *Cluster) save() error {
	record, err := json.MarshalIndent(c, "", "  ")
	if err != nil {
		return err
	}
	path := filepath.Join(c.dir, recordFile)
	if err := os.WriteFile(path+".new", record, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Kubeconfig is the path of the cluster's own kubeconfig. The user's is never read or written.
func (c *Cluster) Kubeconfig() string { return filepath.Join(c.dir, "kubeconfig") }

// Config returns an administrator's settings, with no rate limit.
func (c *Cluster) Config() (*rest.Config, error) {
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig())
	if err == nil {
		config.QPS = -1
	}
	return config, err
}

// Client returns a client for Config.
func (c *Cluster) Client() (kubernetes.Interface, error) {
	config, err := c.Config()
	if err != nil {
		return nil, err
	}
	return kubernetes.NewForConfig(config)
}

// Lock waits until no other process holds the cluster's lock, and takes it.
func (c *Cluster) Lock(ctx context.Context) (unlock func(), err error) { return c.lock(ctx, "lock") }

func (c *Cluster) lock(ctx context.Context, file string) (unlock func(), err error) {
	lock := flock.New(filepath.Join(c.dir, file))
	_, err = lock.TryLockContext(ctx, pollEvery)
	return func() { lock.Close() }, err
}

func (c *Cluster) network() string { return cmp.Or(c.PeerOf, c.Name) + "-nodes" }

// exec runs a program in a node.
func (c *Cluster) exec(ctx context.Context, node string, stdin io.Reader, args ...string) (string, error) {
	call := c.Engine.Command(append([]string{"exec", "--interactive", node}, args...)...)
	call.Stdin = stdin
	return call.Run(ctx)
}
