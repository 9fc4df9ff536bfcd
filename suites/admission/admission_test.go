package admission

import (
	"net/http"
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/protocol/mutator"
	"github.com/haruspex/haruspex/perf"
)

var (
	accepted   = lab.Answer{Status: http.StatusCreated}
	unmarked   = admitted{Answer: accepted}
	invalid    = admitted{Answer: lab.Answer{Status: http.StatusUnprocessableEntity, Message: "spec: Invalid value"}}
	otherError = admitted{Answer: lab.Answer{Status: http.StatusForbidden, Message: "policy 'other' denied request"}}
)

func marked(mark string) admitted { return admitted{Answer: accepted, Mark: mark} }

func TestSidecarInjected(t *testing.T) {
	r := claimtest.Recorded(t, sidecarInjected)
	r.RefutedWhen("no sidecar is added", func(e *injection) { e.Labelled.Sidecars = nil })
	r.RefutedWhen("every namespace gets one", func(e *injection) { e.Unlabelled = e.Labelled })
	r.RefutedWhen("the other namespace refuses pods", func(e *injection) { e.Unlabelled = otherError })
	r.RefutedWhen("the sidecar does not run", func(e *injection) { e.SidecarAnswers = false })
	r.InconclusiveWhen("something else adds it", func(trial, control *injection) { control.Labelled = trial.Labelled })
}

func TestReinvocation(t *testing.T) {
	r := claimtest.Recorded(t, reinvocation)
	r.RefutedWhen("there are two sidecars", func(e *repetition) {
		e.Created.Sidecars = append(e.Created.Sidecars, "second")
	})
	r.RefutedWhen("the update is refused", func(e *repetition) { e.Updated = invalid })
	r.InconclusiveWhen("nothing was invoked again", func(trial, _ *repetition) { trial.Invocations = 1 })
	r.InconclusiveWhen("an update invokes no policy", func(_, control *repetition) { control.Updated = control.Created })
}

func TestDefaultLimits(t *testing.T) {
	r := claimtest.Recorded(t, defaultLimits)
	r.RefutedWhen("the init container is missed", func(e *sizing) { e.Containers[0] = "also-bare" + untouched })
	r.RefutedWhen("a limit is overwritten", func(e *sizing) { e.Containers[1] = "limited" + defaulted })
	r.RefutedWhen("a large request is cut", func(e *sizing) { e.Containers[3] = "hungry" + defaulted })
	r.RefutedWhen("the pod is refused", func(e *sizing) { *e = sizing{Answer: invalid.Answer} })
	r.InconclusiveWhen("a LimitRange does the work", func(trial, control *sizing) {
		control.Containers = trial.Containers
	})
}

func TestFirstContainerDefaultIsUnsafe(t *testing.T) {
	r := claimtest.Recorded(t, firstContainerDefaultIsUnsafe)
	r.RefutedWhen("the second container gets limits", func(e *twoPods) {
		e.TwoBare.Containers[1] = "also-bare" + defaulted
	})
	r.RefutedWhen("requests stay small", func(e *twoPods) { e.TwoBare.Containers[0] = "bare" + defaulted })
	r.RefutedWhen("the large pod is refused for another cause", func(e *twoPods) { e.Hungry.Answer = invalid.Answer })
	r.InconclusiveWhen("the right form refuses it too", func(trial, control *twoPods) { control.Hungry = trial.Hungry })
}

func TestApplyConfiguration(t *testing.T) {
	r := claimtest.Recorded(t, applyConfiguration)
	r.RefutedWhen("the list is replaced", func(e *admitted) { e.Env = []string{merged} })
	r.RefutedWhen("the label is missing", func(e *admitted) { e.Mark = "" })
	r.InconclusiveWhen("the variable comes from elsewhere", func(trial, control *admitted) { control.Env = trial.Env })
}

func TestDuplicateEnvIsMutated(t *testing.T) {
	r := claimtest.Recorded(t, duplicateEnvIsMutated)
	r.RefutedWhen("the pod is refused", func(e *admitted) { *e = otherError })
	r.RefutedWhen("a twin is lost", func(e *admitted) { e.Env = e.Env[1:] })
	r.InconclusiveWhen("the server drops a twin anyway", func(_, control *admitted) { control.Env = control.Env[1:] })
}

func TestEmptyListIsDropped(t *testing.T) {
	r := claimtest.Recorded(t, emptyListIsDropped)
	r.RefutedWhen("the append works", func(e *admitted) {
		*e = admitted{Answer: accepted, Sidecars: []string{mutator.SidecarName}}
	})
	r.RefutedWhen("another policy refuses the pod", func(e *admitted) { *e = otherError })
	r.InconclusiveWhen("one step does nothing", func(_, control *admitted) { *control = unmarked })
}

func TestOperationListIsRejected(t *testing.T) {
	r := claimtest.Recorded(t, operationListIsRejected)
	r.RefutedWhen("it is accepted", func(e *lab.Answer) { *e = accepted })
	r.RefutedWhen("the 400 is about something else", func(e *lab.Answer) { e.Message = "no kind" })
	r.InconclusiveWhen("the right form is refused", func(_, control *lab.Answer) { *control = invalid.Answer })
}

func TestMatchConditions(t *testing.T) {
	r := claimtest.Recorded(t, matchConditions)
	r.RefutedWhen("nothing is mutated", func(e *conditioned) { e.MeetsBoth = unmarked })
	r.RefutedWhen("the first condition is ignored", func(e *conditioned) { e.FailsFirst = marked("red") })
	r.RefutedWhen("the second condition is ignored", func(e *conditioned) { e.FailsSecond = marked("blue") })
	r.RefutedWhen("a pod that does not match is refused", func(e *conditioned) { e.FailsFirst = otherError })
	r.InconclusiveWhen("that pod is never mutated", func(_, control *conditioned) { control.FailsSecond = unmarked })
}

func TestUnboundPolicyDoesNothing(t *testing.T) {
	r := claimtest.Recorded(t, unboundPolicyDoesNothing)
	r.RefutedWhen("it acts", func(e *admitted) { *e = marked("blue") })
	r.RefutedWhen("the stray binding refuses pods", func(e *admitted) { *e = otherError })
	r.InconclusiveWhen("a bound policy does nothing either", func(_, control *admitted) { *control = unmarked })
}

func TestFailurePolicy(t *testing.T) {
	r := claimtest.Recorded(t, failurePolicy)
	r.RefutedWhen("Fail admits", func(e *failureModes) { e.Fail = unmarked })
	r.RefutedWhen("the default admits", func(e *failureModes) { e.Unset = unmarked })
	r.RefutedWhen("Fail refuses for another cause", func(e *failureModes) { e.Fail = otherError })
	r.RefutedWhen("Ignore refuses", func(e *failureModes) { e.Ignore = e.Fail })
	r.InconclusiveWhen("the Ignore policy is not in force", func(_, control *failureModes) { control.Ignore = unmarked })
}

func TestParameters(t *testing.T) {
	r := claimtest.Recorded(t, parameters)
	r.RefutedWhen("both parameters give one result", func(e *parameterStates) { e.Present.Deny = e.Present.Allow })
	r.RefutedWhen("Allow refuses", func(e *parameterStates) { e.Missing.Allow = e.Missing.Deny })
	r.RefutedWhen("Deny admits", func(e *parameterStates) { e.Missing.Deny = unmarked })
	r.InconclusiveWhen("every pod is refused", func(trial, control *parameterStates) {
		control.Missing.Deny = trial.Missing.Deny
	})
}

func TestMatchesWebhook(t *testing.T) {
	r := claimtest.Recorded(t, matchesWebhook)
	r.RefutedWhen("a field differs", func(e *twoRoutes) { e.Differences = []string{"Spec.InitContainers.RestartPolicy"} })
	r.RefutedWhen("a webhook is called", func(e *twoRoutes) { e.Policy.WebhookCalls = 1 })
	r.InconclusiveWhen("neither mutates", func(trial, _ *twoRoutes) {
		trial.Policy.Pod.Sidecars, trial.Webhook.Pod.Sidecars = nil, nil
	})
	r.InconclusiveWhen("the count never moves", func(trial, _ *twoRoutes) { trial.Webhook.WebhookCalls = 0 })
	r.InconclusiveWhen("the planted difference is missed", func(_, control *twoRoutes) { control.Differences = nil })
}

func TestRecreatedPolicyMissesParameters(t *testing.T) {
	r := claimtest.Recorded(t, recreatedPolicyMissesParameters)
	r.RefutedWhen("the parameter is found", func(e *admitted) { *e = marked("second") })
	r.RefutedWhen("the pod is refused for another cause", func(e *admitted) { *e = otherError })
	r.InconclusiveWhen("a second policy never works", func(_, control *admitted) { *control = unmarked })
}

func TestTypedListPanics(t *testing.T) {
	r, patched := claimtest.Recorded(t, typedListPanics), handling{Status: http.StatusCreated, Patched: true}
	r.RefutedWhen("the list is added", func(e *handlings) { *e = handlings{patched, patched} })
	r.RefutedWhen("it is an ordinary error", func(e *handlings) {
		*e = handlings{Fail: handling{Status: http.StatusForbidden}, Ignore: handling{Status: http.StatusCreated}}
	})
	r.InconclusiveWhen("only the connection broke", func(trial, _ *handlings) { *trial = handlings{} })
	r.InconclusiveWhen("only one pod panics", func(trial, _ *handlings) { trial.Ignore = patched })
	r.InconclusiveWhen("every patch panics", func(trial, control *handlings) { control.Fail = trial.Fail })
}

func TestFasterThanWebhook(t *testing.T) {
	slow := func(route perf.Series, factor float64, rounds int) {
		for i := range rounds {
			route.Samples[i] *= factor
		}
	}
	r := claimtest.Recorded(t, fasterThanWebhook)
	r.RefutedWhen("the policy is slower", func(e *race) { slow(e.Other, 1.5, latencyRounds) })
	r.RefutedWhen("it beats the webhook in one namespace only", func(e *race) { slow(e.Again, 0.5, latencyRounds) })
	r.InconclusiveWhen("it is just as fast", func(trial, _ *race) {
		slow(trial.Other, trial.Medians().Ratio().Median, latencyRounds)
	})
	r.InconclusiveWhen("it is quick by doing nothing", func(trial, _ *race) { trial.Unexpected = 1 })
	r.InconclusiveWhen("the webhook disagrees with itself", func(_, control *race) {
		slow(control.Other, 1.2, latencyRounds)
	})
}
