// Package flows is the matrix of who reaches what, as `check egress` records it in its evidence.
// It lists, draws and compares matrices, with no cluster.
package flows

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// MaxEndpoints bounds a matrix, apart from its Services.
const MaxEndpoints = 300

// Kind is what an endpoint stands for.
type Kind string

// The kinds.
const (
	Addresses Kind = "addresses"
	APIServer Kind = "api-server"
	DNS       Kind = "dns"
	Workload  Kind = "workload"
	Service   Kind = "service"
	// OtherPods are pods that belong to none of the workloads.
	OtherPods Kind = "pods"
)

// Kinds are in the order in which a matrix has its endpoints.
var Kinds = []Kind{Addresses, APIServer, DNS, Workload, Service, OtherPods}

// Endpoint is one end of a flow.
type Endpoint struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// Note is shown after the name.
	Note string `json:"note,omitempty"`
	// Group is set for other pods.
	Group Group `json:"group,omitzero"`
	// Starts has the first address of each of its ranges. A range ends where the matrix's next one starts.
	Starts []string `json:"starts,omitempty"`
	// Bits is the length of the prefix that those ranges are part of.
	Bits int `json:"bits,omitempty"`
}

// Group says which pods are meant, in terms such as "app=db" and "in shop".
type Group struct {
	// Terms are what its name says. Implied are the labels of the namespace that it names.
	Terms   []string `json:"terms"`
	Implied []string `json:"implied,omitempty"`
}

// Includes reports whether all the pods of the other group are in this one.
func (g Group) Includes(other Group) bool {
	return !slices.ContainsFunc(g.Terms, func(term string) bool {
		return !slices.Contains(other.Terms, term) && !slices.Contains(other.Implied, term)
	})
}

// Flow is what was seen between two endpoints. A pair that has none was not tried.
type Flow struct {
	From string `json:"from"`
	To   string `json:"to"`
	Open Ports  `json:"open,omitzero"`
	// Undecided are the ports on which the answer depends on something that is not in the input.
	Undecided Ports `json:"undecided,omitzero"`
	// Unexpected are those on which the cluster did not do what the rules say.
	Unexpected Ports `json:"unexpected,omitzero"`
}

func (f Flow) surelyOpen() Ports   { return f.Open.Minus(f.Undecided) }
func (f Flow) possiblyOpen() Ports { return f.Open.Plus(f.Undecided) }

// Matrix has its flows in the order of their endpoints.
type Matrix struct {
	Endpoints []Endpoint `json:"endpoints"`
	Flows     []Flow     `json:"flows"`
	// Notes say why flows are undecided, and what a made-up port stands for.
	Notes []string `json:"notes,omitempty"`
}

// Of returns the matrix in the trial of a claim's evidence, or nil.
func Of(evidence []byte) *Matrix {
	var arms struct{ Trial struct{ Matrix *Matrix } }
	if json.Unmarshal(evidence, &arms) != nil || arms.Trial.Matrix == nil {
		return nil
	}
	endpoints := slices.DeleteFunc(slices.Clone(arms.Trial.Matrix.Endpoints), func(e Endpoint) bool {
		return e.Kind == Service
	})
	if len(endpoints) == 0 || len(endpoints) > MaxEndpoints { // a report may come from anyone
		return nil
	}
	return arms.Trial.Matrix
}

// Title is the name and the note, for a reader.
func (e Endpoint) Title() string {
	if e.Note == "" {
		return Brief(e.Name)
	}
	return Brief(e.Name) + " (" + e.Note + ")"
}

// Brief counts the exceptions of an address range that has many.
func Brief(name string) string {
	const mostListed = 2
	addresses, exceptions, _ := strings.Cut(name, " except ")
	if count := strings.Count(exceptions, ",") + 1; count > mostListed {
		return fmt.Sprintf("%s except %d ranges", addresses, count)
	}
	return name
}

// Some joins the first few names, and counts the rest.
func Some(names []string, most int) string {
	if len(names) <= most+1 {
		return strings.Join(names, "; ")
	}
	return fmt.Sprintf("%s; and %d more", strings.Join(names[:most], "; "), len(names)-most)
}

// bySource returns the flows from each endpoint, by the name of their destination.
func (m *Matrix) bySource() map[string]map[string]Flow {
	all := map[string]map[string]Flow{}
	for _, f := range m.Flows {
		if all[f.From] == nil {
			all[f.From] = map[string]Flow{}
		}
		all[f.From][f.To] = f
	}
	return all
}

// sources are the endpoints that flows start from, with the workloads first.
func (m *Matrix) sources() []Endpoint {
	from := m.bySource()
	var workloads, others []Endpoint
	for _, e := range m.Endpoints {
		switch {
		case from[e.Name] == nil:
		case e.Kind == Workload:
			workloads = append(workloads, e)
		default:
			others = append(others, e)
		}
	}
	return append(workloads, others...)
}
