package policy

import (
	_ "embed"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/internal/kube/objectdiff"
	"github.com/haruspex/haruspex/internal/manifest"
)

// The control arms come from a second experiment with planted faults. It takes the same path as the user's.

//go:embed controls.yaml
var controlPolicies string

// These are named in controls.yaml.
const (
	plantedDenial, plantedError, plantedUnmatched = "planted-denial", "planted-error", "planted-unmatched"
	admittedName, deniedName, undeniedName        = "haruspex-admitted", "haruspex-denied", "haruspex-undenied"
	driftAnnotation                               = "haruspex.dev/planted-drift"
)

// ownConfigMaps are the check's own test objects, which the user's policies must leave alone.
var ownConfigMaps = []string{markedName, admittedName, deniedName, undeniedName}

func newControls() (*experiment, error) {
	policies, err := (&manifest.Reader{Stdin: strings.NewReader(controlPolicies)}).Read([]string{manifest.Stdin})
	if err != nil {
		return nil, err
	}
	configMap := func(name string) manifest.Object {
		return stub("ConfigMap", metav1.NamespaceDefault, name, "a control")
	}
	expected := configMap(admittedName)
	expected.SetAnnotations(map[string]string{driftAnnotation: "never"})
	return newExperiment(Check{Namespace: metav1.NamespaceDefault, DeniedBy: plantedDenial}, files{
		policies:  policies,
		inputs:    []manifest.Object{configMap(admittedName), configMap(deniedName)},
		expected:  []manifest.Object{expected},
		contained: []manifest.Object{expected},
		denied:    []manifest.Object{configMap(undeniedName)},
	})
}

func (c comparison) showsDrift() bool {
	return slices.ContainsFunc(c.Differences, func(change objectdiff.Change) bool {
		return strings.Contains(change.Path+string(change.Before)+string(change.After), driftAnnotation)
	})
}
