package worker

import (
	"regexp"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/kube/dump"
	"github.com/haruspex/haruspex/reports"
)

// symptom is something in the reason of an inconclusive claim, and what it usually means.
type symptom struct {
	pattern *regexp.Regexp
	cause   string
}

// clearSymptoms outweigh the state of the pods, which may only follow from them.
var clearSymptoms = []symptom{
	{regexp.MustCompile(`^the claim panicked|matcher panicked`), "a bug in the claim's own code"},
	{regexp.MustCompile(`exceeded quota|failed quota`), "a ResourceQuota leaves no room for the claim's objects"},
	{regexp.MustCompile(`violates PodSecurity`), "Pod Security admission refuses the claim's pods"},
	{regexp.MustCompile(`failed calling webhook`), "an admission webhook does not answer"},
	{regexp.MustCompile(`denied (the )?request`), "an admission policy or webhook refuses the claim's objects"},
	{regexp.MustCompile(`is forbidden: User`), "the run lacks a permission; `haruspex rbac` prints those that it needs"},
	{regexp.MustCompile(`Unauthorized`), "the kubeconfig's credentials have expired, or are not accepted"},
}

var vagueSymptoms = []symptom{
	{regexp.MustCompile(`^the add-on \S+ could not be installed`), "an add-on could not be fetched, or did not get ready"},
	{
		regexp.MustCompile(`connection refused|connection reset|no route to host|TLS handshake timeout|unexpected EOF`),
		"the API server, or a kubelet behind it, could not be reached",
	},
	{
		regexp.MustCompile(`^waited |^no result within|deadline exceeded|i/o timeout|short of CPU|host is slow`),
		"the cluster is slow or overloaded; try a lower --parallel, or --timeout-scale 2",
	},
	{
		regexp.MustCompile(`^the control did not give the other answer`),
		"something else on this cluster also acts on the control, so the two arms cannot be told apart",
	},
	{
		regexp.MustCompile(`^the (control|trial) was not set up as intended`),
		"the claim's starting state was not reached; its evidence shows what differs",
	},
}

// likelyCause is a guess for people, and no part of the verdict. changed are the fields that admission has changed.
func likelyCause(entry reports.Claim, found dump.Dump, changed []string) string {
	if cause := lookUp(clearSymptoms, entry); cause != "" {
		return cause
	}
	switch {
	case found.Infrastructure != "":
		return found.Infrastructure
	case len(changed) > 0 && (entry.Evidence != "" || slices.Contains(changed, "image") && found.Pods != ""):
		return "a mutating admission policy or webhook changed " + strings.Join(changed, " and ") + " in the claim's pods"
	case entry.Verdict == reports.Refuted && entry.Fidelity != reports.Real:
		return "the " + string(entry.Fidelity) + " set-up does not keep this promise: the test worked, as its control shows"
	case entry.Verdict == reports.Refuted:
		return "the cluster itself does not keep this promise: the test worked, as its control shows"
	case found.Pods != "":
		return found.Pods
	default:
		return lookUp(vagueSymptoms, entry)
	}
}

func lookUp(symptoms []symptom, entry reports.Claim) string {
	if entry.Verdict != reports.Inconclusive {
		return ""
	}
	for _, s := range symptoms {
		if s.pattern.MatchString(entry.Reason) {
			return s.cause
		}
	}
	return ""
}
