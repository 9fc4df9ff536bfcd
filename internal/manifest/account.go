package manifest

// Form is how a Source was read.
type Form string

// The forms of input.
const (
	Plain         Form = "manifests"
	Kustomization Form = "kustomization"
	Chart         Form = "chart"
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
	// Harmless is set if it was looked at, and has nothing like an object in it.
	Harmless bool
}

func (r *Reader) passOver(path, reason string) {
	r.PassedOver = append(r.PassedOver, PassedOver{Path: path, Reason: reason})
}

func (r *Reader) passOverHarmless(path, reason string) {
	r.PassedOver = append(r.PassedOver, PassedOver{Path: path, Reason: reason, Harmless: true})
}
