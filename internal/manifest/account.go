package manifest

import "slices"

// Form is how a Source was read.
type Form string

// The forms of input.
const (
	Plain         Form = "manifests"
	Kustomization Form = "kustomization"
	Chart         Form = "chart"
	Values        Form = "values"
)

// Source is a file, a kustomization or a chart that was read.
type Source struct {
	// Path is that of a file: for a folder that was built, its kustomization.yaml or Chart.yaml.
	Path    string
	Form    Form
	Objects int
}

// PassedOver is a file, a document or a folder that was not read as objects.
type PassedOver struct {
	Path string
	// Reason is such as "not a Kubernetes object".
	Reason string
	// Harmless is set if no object can have been lost with it. It is the same for all that have one Reason.
	Harmless bool
}

// IsNoObject reports whether it is YAML or JSON with no Kubernetes object in it.
func (p PassedOver) IsNoObject() bool { return p.Reason == notAnObject }

// UnusedExclusion returns one of Excluded that no Read has left out, or "".
func (r *Reader) UnusedExclusion() string {
	for _, path := range r.Excluded {
		isUse := func(p PassedOver) bool { return p.Reason == excluded && realPath(p.Path) == realPath(path) }
		if !slices.ContainsFunc(r.PassedOver, isUse) {
			return path
		}
	}
	return ""
}

func (r *Reader) passOver(path, reason string) {
	r.PassedOver = append(r.PassedOver, PassedOver{Path: path, Reason: reason})
}

func (r *Reader) passOverHarmless(path, reason string) {
	r.PassedOver = append(r.PassedOver, PassedOver{Path: path, Reason: reason, Harmless: true})
}
