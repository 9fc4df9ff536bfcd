package reports

import (
	"fmt"
	"strings"
)

// Fact is one thing that the verdicts depend on.
type Fact struct{ Name, Value string }

// Facts flattens the tool and the environment.
// Names leave out what is new in each run, so that two runs can be compared.
func (r *Report) Facts() (facts []Fact) {
	add := func(name string, parts ...string) {
		if value := strings.Trim(strings.Join(parts, ", "), ", "); value != "" {
			facts = append(facts, Fact{name, value})
		}
	}
	e := r.Environment
	add("Haruspex", r.Tool.Version)
	add("Kubernetes", e.Kubernetes)
	add("Engine", e.Engine)
	add("Cgroups", e.CgroupMode)
	add("Pod network", e.Network)
	add("Identity", r.Target.Identity)
	if peer := r.Target.Peer; peer != nil {
		add("Peer's Kubernetes", peer.Kubernetes)
		if r.Target.Foreign != nil {
			add("Peer cluster", peer.Cluster, peer.KubeSystemUID)
		}
	}
	add("Fault", r.Under)
	add("Sabotage", r.Sabotage)
	for _, n := range e.Nodes {
		add("Node "+strings.TrimPrefix(n.Name, r.Target.Cluster+"-"),
			"kubelet "+n.Kubelet, "Linux "+n.Kernel, n.Runtime, n.OS, n.Architecture)
	}
	for _, image := range e.Images {
		repository, tag := image.Name, ""
		if at := strings.LastIndex(repository, ":"); at > strings.LastIndex(repository, "/") {
			repository, tag = repository[:at], repository[at+1:]
		}
		parts := []string{tag, string(image.Source), image.Digest}
		for _, c := range image.Components {
			parts = append(parts, c.Name+" "+c.Version)
		}
		add("Image "+repository, parts...)
	}
	for _, addOn := range e.AddOns {
		add("Add-on "+addOn.Name, addOn.Version, addOn.Note)
	}
	for _, a := range e.Adjustments {
		add("Adjustment "+a.Name, fmt.Sprintf("%s (%s)", a.Change, a.Reason))
	}
	return facts
}
