package example

import (
	"flag"
	"testing"

	"sigs.k8s.io/e2e-framework/pkg/env"
	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/haruspex/haruspex/framework/gotest"
)

var kubeconfig = flag.String("kubeconfig", "", "the cluster of the e2e-framework environment")

func TestAsAFeature(t *testing.T) {
	feature := features.New("user namespaces").
		Assess("root is remapped", gotest.Step(rootIsRemapped)).
		Feature()
	env.NewWithKubeConfig(*kubeconfig).Test(t, feature)
}
