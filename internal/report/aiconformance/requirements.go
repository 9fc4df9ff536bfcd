// Package aiconformance turns a report into a submission for CNCF's Kubernetes AI Conformance.
// docs/ai-conformance.md gives the rules.
package aiconformance

import (
	"maps"
	"slices"
)

// claimsOf has the claims that each of CNCF's requirements rests on. One that is not here cannot be tried.
var claimsOf = map[string][]string{
	"ai_inference":              {"gateway/weighted-split", "ai/header-chooses-model"},
	"gang_scheduling":           {"ai/gang-is-all-or-nothing"},
	"pod_autoscaling":           {"ai/gpu-pods-follow-load"},
	"accelerator_metrics":       {"ai/gpu-metrics-follow-use"},
	"ai_service_metrics":        {"ai/service-metrics-are-collected"},
	"secure_accelerator_access": {"gpu/no-request-no-device", "ai/other-pods-gpu-is-hidden"},
	"robust_controller":         {"ai/operator-webhook-validates", "ai/operator-reconciles"},
	"gpu_sharing":               {"gpu/memory-limit-holds", "gpu/neighbour-is-unharmed"},
	"workload_sandboxing": {
		"sandbox/kernel-isolated", "sandbox/filesystem-is-private", "sandbox/egress-blocked-when-isolated",
	},
}

// alwaysRequired have been MUST in every list since 1.33. A file that lacks one is not CNCF's list.
var alwaysRequired = []string{
	"ai_inference", "gang_scheduling", "cluster_autoscaling", "pod_autoscaling",
	"accelerator_metrics", "ai_service_metrics", "secure_accelerator_access", "robust_controller",
}

// Claims returns the ids of all that the requirements rest on.
func Claims() []string { return slices.Concat(slices.Collect(maps.Values(claimsOf))...) }
