package images

import (
	"context"
	"strings"

	"github.com/haruspex/haruspex/internal/protocol/emulator"
)

// The add-ons that run as pods.
var (
	NetworkPolicies = AddOn{
		component: component{name: "kube-network-policies", module: "sigs.k8s.io/kube-network-policies"},
		programs: []addOnProgram{{
			repository: "registry.k8s.io/networking/kube-network-policies", built: "cmd", inside: "bin/netpol", byCommand: true,
		}},
		// fixtures/addons says why the agent runs with baseline admin policies on.
		manifests: []manifests{
			{module: "sigs.k8s.io/network-policy-api", patterns: []string{"config/crd/standard/*_baselineadmin*.yaml"}},
			{patterns: []string{"install-anp.yaml"}},
		},
	}
	AgentSandbox = AddOn{
		component: component{name: "agent-sandbox", module: "sigs.k8s.io/agent-sandbox"},
		programs: []addOnProgram{{
			repository:  "registry.k8s.io/agent-sandbox/agent-sandbox-controller",
			placeholder: "ko://sigs.k8s.io/agent-sandbox/cmd/agent-sandbox-controller",
			built:       "agent-sandbox-controller",
			inside:      "agent-sandbox-controller",
		}},
		// The last has the same Deployment as controller.yaml, with --extensions.
		manifests: []manifests{{patterns: []string{
			"k8s/crds/*.yaml", "k8s/*rbac.generated.yaml", "k8s/controller.yaml", "k8s/extensions.yaml",
			"k8s/extensions.controller.yaml",
		}}},
	}
	MetricsServer = AddOn{
		component: component{name: "metrics-server", module: "sigs.k8s.io/metrics-server"},
		programs: []addOnProgram{{
			repository:  "registry.k8s.io/metrics-server/metrics-server",
			placeholder: "gcr.io/k8s-staging-metrics-server/metrics-server",
			built:       "metrics-server",
			inside:      "metrics-server",
		}},
		manifests: []manifests{{patterns: []string{
			"manifests/base/rbac.yaml", "manifests/base/service.yaml", "manifests/base/deployment.yaml",
			"manifests/base/apiservice.yaml",
		}}},
	}
	KEDA = AddOn{
		component: component{name: "keda", module: "github.com/kedacore/keda/v2"},
		tag:       func(version string) string { return strings.TrimPrefix(version, "v") },
		programs: []addOnProgram{
			{repository: "ghcr.io/kedacore/keda", built: "operator", inside: "keda", user: nobody},
			{repository: "ghcr.io/kedacore/keda-metrics-apiserver", built: "adapter", inside: "keda-adapter", user: nobody},
		},
		manifests: []manifests{{patterns: []string{
			"config/general/namespace.yaml", "config/crd/bases/*.yaml", "config/service_account/service_account.yaml",
			"config/rbac/role*.yaml", "config/metrics-server/role*.yaml", "config/*r/service.yaml",
			"config/metrics-server/api_service.yaml", "config/manager/manager.yaml", "config/metrics-server/deployment.yaml",
		}}},
	}
	// GatewayAPI is its CRDs, and Traefik to implement them.
	GatewayAPI = AddOn{
		component: component{name: "gateway-api", module: "sigs.k8s.io/gateway-api"},
		others:    map[string]imageSource{"haruspex.invalid/traefik": (*Store).traefik},
		manifests: []manifests{{patterns: []string{"config/crd/standard/*s.yaml"}}},
	}
	Knative = AddOn{
		component: component{name: "knative", module: "knative.dev/serving"},
		// Module v0.48 is release v1.21.
		tag:      func(version string) string { return strings.Replace(version, "v0.48.", "v1.21.", 1) },
		programs: knativePrograms("activator", "autoscaler", "controller", "queue", "webhook"),
		others:   GatewayAPI.others,
		// A module has no symbolic links, so the files that Serving links to come from their own modules.
		manifests: []manifests{
			{patterns: []string{
				"config/core/100-namespace.yaml", "config/core/200-roles/*.yaml", "config/core/200-serviceaccount.yaml",
				"config/core/300-resources/*.yaml",
			}},
			{module: "knative.dev/networking", patterns: []string{"config/*.yaml"}},
			{module: "knative.dev/caching", patterns: []string{"config/image.yaml"}},
			{patterns: []string{
				"config/core/configmaps/*.yaml", "config/core/webhooks/*.yaml", "config/core/deployments/*[rk].yaml",
			}},
		},
	}
	EmulatedGPUs = emulated(emulator.DevicePlugin)
	EmulatedDRA  = emulated(emulator.DRA)
)

func knativePrograms(names ...string) (programs []addOnProgram) {
	for _, name := range names {
		programs = append(programs, addOnProgram{
			repository:  "gcr.io/knative-releases/knative.dev/serving/cmd/" + name,
			placeholder: "ko://knative.dev/serving/cmd/" + name,
			built:       name,
			inside:      "ko-app/" + name,
			user:        nobody,
		})
	}
	return programs
}

func emulated(name string) AddOn {
	return AddOn{
		component: component{name: name, note: "a stand-in of Haruspex's own"},
		others: map[string]imageSource{"haruspex.invalid/gpu-emulator": func(s *Store, ctx context.Context) (Image, error) {
			return s.ours(ctx, gpuEmulatorImage)
		}},
	}
}
