// Package claim declares claims. A claim is an experiment with a control: its
// author says how to observe and what to look for, and the framework reaches the verdict.
package claim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/reports"
)

// The levels.
const (
	// Required claims decide the exit status.
	Required = reports.Required
	// Advisory claims state a limit or a common mistake, and must have a Remedy.
	Advisory = reports.Advisory
)

// Profile is a set of claims that run together.
type Profile = catalog.Profile

// The profiles. Full includes Core. AI includes the claims of others that CNCF's requirements rest on.
const (
	Core  = catalog.Core
	Full  = catalog.Full
	Chaos = catalog.Chaos
	AI    = catalog.AI
)

// Arms is a claim's evidence: what the same probe saw in the trial and in the control.
type Arms[E any] struct {
	Trial   E `json:"trial"`
	Control E `json:"control"`
}

// Method says in words what each arm does. `haruspex explain` prints it.
type Method = catalog.Method

// Claim is one experiment. E is its evidence: plain data that survives JSON, with no secret in it.
type Claim[E any] struct {
	// ID is "suite/name", in lower case with hyphens. It never changes.
	ID string
	// Revision rises when the method or the evidence changes. It starts at 1, which is the default.
	Revision int
	// Statement is one sentence that is true of a good cluster, unless Hazard is set.
	Statement string
	Method    Method
	// Remedy says what to do when the claim is refuted or, with Hazard, when it is proven.
	Remedy string
	Level  reports.Level
	// Hazard marks an advisory claim whose Statement describes a hazard, so that proven means that it is present.
	// People are shown "hazard present" or "hazard absent" in place of proven or refuted.
	Hazard bool
	// Profile defaults to Core.
	Profile Profile
	// Fidelity defaults to reports.Real.
	Fidelity reports.Fidelity
	// Emulated, if set, says from the evidence whether a substitute played the part that the claim is about in this run.
	Emulated func(trial E) bool
	// Reference, if set, says from the evidence whether that part was played by something that the claim started.
	Reference func(trial E) bool
	Needs     []need.Need
	// Alone keeps other claims from running at the same time.
	Alone bool
	// Timed marks a claim that states a time. --timeout-scale does not stretch that, and declares the host slow, so
	// with it the claim is proven or inconclusive.
	Timed bool
	// Timeout bounds Observe. It defaults to three minutes.
	Timeout time.Duration
	// Takes is about how long Observe lasts, if that is over five seconds. A run starts its longest claims first.
	Takes time.Duration

	// Observe runs both arms. It is the only part that touches the cluster, and it judges nothing.
	Observe func(ctx context.Context, l *lab.Lab) Arms[E]
	// Premise, if set, must match both arms for them to be comparable. Otherwise the claim is inconclusive.
	Premise types.GomegaMatcher
	// Control must match the control arm: it shows that the probe can give the other answer.
	// Otherwise the claim is inconclusive.
	Control types.GomegaMatcher
	// Holds must match the trial arm, for the expected cause. Otherwise the claim is refuted.
	// A matcher that returns an error could not tell, and the claim is inconclusive.
	Holds types.GomegaMatcher
	// Objects, if set, gives a result for each of the user's objects in the trial. It must be pure, and keep its order.
	// One that failed refutes the claim, and one that is incomplete makes it inconclusive. Holds may then be left out.
	// It is not called unless Premise and Control match.
	Objects func(trial E) []reports.ObjectResult
	// Finding, if set, says in a line what a proven trial saw, for a claim whose details matter to the reader.
	Finding func(trial E) string
}

// Describe registers a claim and returns it. It panics on one that is not whole,
// so a claim with no control stops the program before anything runs.
func Describe[E any](c Claim[E]) *Claim[E] {
	if err := c.register(); err != nil {
		panic(fmt.Sprintf("the claim %q does not register: %v", c.ID, err))
	}
	return &c
}

func (c *Claim[E]) register() error {
	switch {
	case c.Observe == nil && c.Profile != catalog.Check:
		return errors.New("it has no Observe")
	case c.Control == nil:
		return errors.New("it has no Control")
	case c.Holds == nil && c.Objects == nil:
		return errors.New("it has no Holds")
	case c.Hazard && c.Objects != nil:
		return errors.New("a Hazard cannot have Objects")
	}
	return catalog.AddClaim(&catalog.Claim{
		ID: c.ID, Revision: c.Revision, Statement: c.Statement, Method: c.Method, Remedy: c.Remedy,
		Level: c.Level, Hazard: c.Hazard, Profile: c.Profile, Fidelity: c.Fidelity,
		Needs: c.Needs, Alone: c.Alone, Timed: c.Timed, Timeout: c.Timeout, Takes: c.Takes,
		Observe: func(ctx context.Context, l *lab.Lab) ([]byte, error) {
			evidence, err := json.MarshalIndent(c.Observe(ctx, l), "", "  ")
			return append(evidence, '\n'), err
		},
		Judge: c.judgeEncoded,
	})
}
