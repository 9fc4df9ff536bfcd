package routes

import (
	"context"
	"slices"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/check/routes/endpoints"
	"github.com/haruspex/haruspex/internal/check/routes/plan"
	"github.com/haruspex/haruspex/internal/check/routes/standin"
	"github.com/haruspex/haruspex/reports"
)

const remedy = "Fix the translation, or review each difference and accept it with --excuse. Check by other means " +
	"what was not compared, and excuse it. The evidence has every request and both answers."

type standInInput struct {
	Setup standin.Setup
	Scope scope
}

type standInEvidence struct {
	scope
	Pairs []standin.Pair `json:"pairs"`
}

func (e standInEvidence) outcomes() []plan.Outcome { return outcomesOf(e.Pairs) }

var answersAlike = claim.Describe(claim.Claim[standInEvidence]{
	ID:       "check-routes/translation-is-equivalent",
	Revision: 3,
	Statement: "The Ingresses and their translation give the generated requests, which have no body and are not " +
		"slow, the same backends, weights, URLs, redirects, certificates and changes of headers.",
	Method: claim.Method{
		Trial: "Traefik stands in for both controllers, with an echo server behind every Service. " +
			"Requests that match or just miss each rule of either side are sent through both.",
		Control: standin.ControlMethod,
	},
	Remedy: remedy,
	Level:  claim.Required, Profile: catalog.Check, Fidelity: reports.Emulated,
	Needs:   []need.Need{need.Gateway},
	Timeout: 10 * time.Minute,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[standInEvidence] {
		input := check.WorkerInput[standInInput](ctx)
		arms := standin.Compare(ctx, l, input.Setup)
		return claim.Arms[standInEvidence]{
			Trial: standInEvidence{input.Scope, arms.Trial}, Control: standInEvidence{Pairs: arms.Control},
		}
	},
	Control: WithTransform(standInEvidence.outcomes, InOrder(
		And(HaveField("IsServed", true), HaveField("Differences", BeEmpty())), HaveField("Differences", Not(BeEmpty())),
	)),
	Holds:   WithTransform(standInEvidence.outcomes, Decide("a request that both sides serve", servesSome)),
	Objects: func(e standInEvidence) []reports.ObjectResult { return e.results(e.outcomes()) },
	Finding: func(e standInEvidence) string { return tally(e.outcomes()) },
})

type liveEvidence struct {
	scope
	Pairs []endpoints.Pair `json:"pairs"`
}

// outcomes has one more for each rule that served no request. A backend's own 404 does not show which backend it is.
func (e liveEvidence) outcomes() []plan.Outcome {
	outcomes := outcomesOf(e.Pairs)
	isSettled := map[string]bool{"": true}
	for i, pair := range e.Pairs {
		differs := slices.ContainsFunc(outcomes[i].Differences, func(d plan.Difference) bool { return d.Doubt == "" })
		isSettled[pair.Rule] = isSettled[pair.Rule] || outcomes[i].IsServed || differs
	}
	for i, pair := range e.Pairs {
		if !isSettled[pair.Rule] {
			isSettled[pair.Rule] = true
			outcomes = append(outcomes, plan.Outcome{Owner: pair.Owner, Line: outcomes[i].Line, Undecided: &plan.Gap{
				Excuse: "rule=" + pair.Rule, Why: "no request to this rule was served alike; --request-path adds one",
			}})
		}
	}
	return outcomes
}

var endpointsAnswerAlike = claim.Describe(claim.Claim[liveEvidence]{
	ID:        "check-routes/endpoints-answer-alike",
	Statement: "The old and the new endpoint give the same responses to the generated requests, which have no body.",
	Method: claim.Method{
		Trial: "Safe requests that match or just miss each rule are sent to both, at least twice. " +
			"What differs between one endpoint's own responses is not held against the other.",
		Control: "The responses to two different requests are found to differ.",
	},
	Remedy: remedy,
	Level:  claim.Required, Profile: catalog.Check,
	Control: HaveField("Pairs", Show("two requests with different responses", func(pairs []endpoints.Pair) bool {
		return slices.ContainsFunc(pairs, endpoints.Pair.TellsApart)
	})),
	Holds:   WithTransform(liveEvidence.outcomes, Decide("a request that both sides serve", servesSome)),
	Objects: func(e liveEvidence) []reports.ObjectResult { return e.results(e.outcomes()) },
	Finding: func(e liveEvidence) string { return tally(e.outcomes()) },
})
