package guard_test

import (
	"testing"

	"github.com/haruspex/haruspex/internal/kube/disrupt"
	"github.com/haruspex/haruspex/internal/kube/guard"
)

func striking() guard.Rules {
	rules := shared()
	rules.Disruptive = true
	rules.Workloads = []disrupt.Workload{{Kind: disrupt.Deployment, Namespace: "own", Name: "web"}}
	rules.Made = func(name string) bool { return name == "probe-1" }
	return rules
}

func TestOnlyTheNamedWorkloadIsStruck(t *testing.T) {
	const unnamed, node = "no fault on a workload that was named", "PATCH /api/v1/nodes/a"
	const scale = `{"spec":{"replicas":1}}`
	const restart = `{"spec":{"template":{"metadata":{"annotations":{"` + disrupt.RestartedAt + `":"now"}}}}}`
	expect(t, striking(),
		request{line: "POST " + ownPods, body: "{" + labelled + "}"},
		request{line: "DELETE " + ownPods + "/probe-1"},
		request{line: "DELETE " + ownPods + "/web-5f7d9c-x2k4b"},
		request{line: "POST " + ownPods + "/web-5f7d9c-x2k4b/eviction", body: "{}"},
		request{line: "PATCH " + ownDeployments + "/web", body: restart},
		request{line: "PATCH " + ownDeployments + "/web/scale", body: scale},
		request{line: node, body: disrupt.CordonPatch("r1")},
		request{line: node, body: disrupt.UncordonPatch},

		request{line: "POST " + ownPods, body: `{"spec": ` + privileged + "}", refusal: "--allow intrusive"},
		request{line: "DELETE " + ownPods + "/db-0", refusal: unnamed},
		request{line: "DELETE " + ownPods + "/web-rpc-5f7d9c-x2k4b", refusal: unnamed},
		request{line: "PATCH " + ownDeployments + "/web", body: `{"spec":{"paused":true}}`, refusal: unnamed},
		request{line: "DELETE " + ownPods, refusal: unnamed},
		request{line: "DELETE " + shopPods + "/web-5f7d9c-x2k4b", refusal: unnamed},
		request{line: "POST " + ownPods + "/db-0/eviction", body: "{}", refusal: unnamed},
		request{line: "GET " + ownPods + "/web-5f7d9c-x2k4b/exec", refusal: unnamed},
		request{line: "PATCH " + ownDeployments + "/db/scale", body: scale, refusal: unnamed},
		request{line: "PATCH /apis/apps/v1/namespaces/own/statefulsets/web", body: restart, refusal: unnamed},
		request{line: "DELETE " + ownDeployments + "/web", refusal: unnamed},
		request{line: "DELETE /api/v1/nodes/a", refusal: unnamed},
		request{line: node, body: `{"spec":{"taints":null}}`, refusal: "only cordoned"},
	)
}

func TestANamedWorkloadStillNeedsConsent(t *testing.T) {
	rules := striking()
	rules.Disruptive = false
	expect(t, rules, request{line: "DELETE " + ownPods + "/web-5f7d9c-x2k4b", refusal: "--allow disruptive"})
}
