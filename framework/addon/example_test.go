package addon_test

import (
	"context"
	"testing/fstest"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/addon"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
)

// Call Describe in a package variable's declaration, and give the need to each claim that uses the add-on.
func ExampleDescribe() {
	// In your module, this is an embed.FS.
	manifests := fstest.MapFS{"crd.yaml": {Data: []byte(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`)}}

	widgets := addon.Describe(addon.AddOn{
		Name:      "widgets",
		Version:   "v1.4.0",
		Manifests: manifests,
		// These two are for a cluster that Haruspex did not create, where it installs nothing.
		Present: need.Serves("example.com/v1"),
		Rights:  []need.Right{need.ToMake("widgets.example.com")},
	})

	_ = claim.Claim[lab.Answer]{Needs: []need.Need{widgets}}
}

// The nodes of a cluster that Haruspex created reach no registry, so a claim declares each image that it runs.
func ExampleImage() {
	checker := addon.Image("acme-checker", "registry.example.com/acme/checker:v2")

	exitCode := func(ctx context.Context, l *lab.Lab, argument string) int32 {
		// Running changes only the image, so the probe's arguments must be replaced.
		withArgument := func(p *corev1.Pod) { p.Spec.Containers[0].Args = []string{argument} }
		return l.Pod(ctx, l.Running(checker), withArgument).Ended(ctx).ExitCode
	}
	_ = claim.Claim[int32]{
		Needs: []need.Need{checker},
		Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[int32] {
			return claim.Arms[int32]{Trial: exitCode(ctx, l, "--unsigned"), Control: exitCode(ctx, l, "--signed")}
		},
	}
}
