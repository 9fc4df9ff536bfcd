package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/internal/text/textfile"
	kindconfigs "github.com/haruspex/haruspex/kind-configs"
)

const (
	maxShapeSize     = 256 << 10
	maxNodes         = 32
	defaultPodSubnet = "10.244.0.0/16"
)

// Shape is a kind configuration that Haruspex can run.
type Shape struct{ config v1alpha4.Cluster }

// LoadShape reads a kind configuration, or returns the default shape for an empty path.
func LoadShape(path string) (*Shape, error) {
	if path == "" {
		return parseShape([]byte(kindconfigs.Default))
	}
	text, err := textfile.ReadYAML(path, maxShapeSize)
	if err != nil {
		return nil, err
	}
	shape, err := parseShape(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return shape, nil
}

// TwoWorkers returns the shape of kind-configs/two-workers.yaml.
func TwoWorkers() (*Shape, error) { return parseShape([]byte(kindconfigs.TwoWorkers)) }

func parseShape(text []byte) (*Shape, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	var configs []*v1alpha4.Cluster
	for {
		var config *v1alpha4.Cluster
		if err := decoder.Decode(&config); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("not a kind configuration: %s", plaintext.Line(textfile.ExplainYAML(err, text).Error()))
		}
		if config != nil {
			configs = append(configs, config)
		}
	}
	if len(configs) != 1 {
		return nil, fmt.Errorf("must hold one kind configuration, and it holds %d", len(configs))
	}
	shape := &Shape{config: *configs[0]}
	if len(shape.config.Nodes) == 0 {
		shape.config.Nodes = []v1alpha4.Node{{}}
	}
	for i := range shape.config.Nodes {
		if shape.config.Nodes[i].Role == "" {
			shape.config.Nodes[i].Role = v1alpha4.ControlPlaneRole
		}
	}
	if shape.config.Networking.PodSubnet == "" {
		shape.config.Networking.PodSubnet = defaultPodSubnet
	}
	if err := shape.checkPatches(); err != nil {
		return nil, err
	}
	return shape, shape.validate()
}

// checkPatches looks at the YAML inside strings, which kind parses later.
func (s *Shape) checkPatches() error {
	patches := slices.Clone(s.config.KubeadmConfigPatches)
	jsonPatches := slices.Clone(s.config.KubeadmConfigPatchesJSON6902)
	for _, node := range s.config.Nodes {
		patches = append(patches, node.KubeadmConfigPatches...)
		jsonPatches = append(jsonPatches, node.KubeadmConfigPatchesJSON6902...)
	}
	for _, patch := range jsonPatches {
		patches = append(patches, patch.Patch)
	}
	aliases := textfile.Aliases{Limit: maxShapeSize}
	for i, patch := range patches {
		if err := aliases.Check([]byte(patch)); err != nil {
			return fmt.Errorf("kubeadm patch %d: %w", i+1, err)
		}
	}
	return nil
}

func (s *Shape) validate() error {
	config := s.config
	if config.Kind != "Cluster" || config.APIVersion != "kind.x-k8s.io/v1alpha4" {
		return fmt.Errorf("has kind %q and apiVersion %q, not Cluster and kind.x-k8s.io/v1alpha4",
			config.Kind, config.APIVersion)
	}
	if family := config.Networking.IPFamily; family != "" && family != v1alpha4.IPv4Family {
		return fmt.Errorf("networking.ipFamily is %s, and only ipv4 is supported", family)
	}
	if subnet, err := netip.ParsePrefix(config.Networking.PodSubnet); err != nil || !subnet.Addr().Is4() {
		return fmt.Errorf("networking.podSubnet is %q, not an IPv4 range such as %s",
			config.Networking.PodSubnet, defaultPodSubnet)
	}
	if len(config.Nodes) > maxNodes {
		return fmt.Errorf("has %d nodes, and the limit is %d", len(config.Nodes), maxNodes)
	}
	controlPlanes := 0
	for i, node := range config.Nodes {
		switch {
		case node.Image != "":
			return fmt.Errorf("nodes[%d].image is set; give it as --node-image, so that its digest is recorded", i)
		case node.Role == v1alpha4.ControlPlaneRole:
			controlPlanes++
		case node.Role != v1alpha4.WorkerRole:
			return fmt.Errorf("nodes[%d].role is %q, not control-plane or worker", i, node.Role)
		}
	}
	if controlPlanes != 1 {
		return fmt.Errorf(
			"has %d control planes and must have one: kind's load balancer could not be kept inside the cluster's network",
			controlPlanes,
		)
	}
	return nil
}

// HasKubeProxy is false for a shape whose pod network must implement Services.
func (s *Shape) HasKubeProxy() bool { return s.config.Networking.KubeProxyMode != "none" }

// NodeCount is the number of nodes.
func (s *Shape) NodeCount() int { return len(s.config.Nodes) }

// nodeNames returns the names that kind gives the nodes.
func (s *Shape) nodeNames(cluster string) []string {
	var names []string
	count := map[v1alpha4.NodeRole]int{}
	for _, node := range s.config.Nodes {
		count[node.Role]++
		suffix := strconv.Itoa(count[node.Role])
		if count[node.Role] == 1 {
			suffix = ""
		}
		names = append(names, strings.Join([]string{cluster, string(node.Role)}, "-")+suffix)
	}
	return names
}
