package claim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"sync"

	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/reports"
)

const maxReasonLength = 700

// Judgement is a verdict and its reason.
type Judgement = catalog.Judgement

// Gomega's matchers remember their last match, and claims may share them.
var judging sync.Mutex

// JudgeAgain is the reports.Judge of all the claims in this binary. Give it to reports.Verify.
func JudgeAgain(recorded reports.Claim, evidence []byte) (reports.Claim, error) {
	return catalog.JudgeAgain(recorded, evidence)
}

// Judge reaches the verdict that the evidence supports. It touches nothing.
func (c *Claim[E]) Judge(arms Arms[E]) (judgement Judgement) {
	defer func() { // evidence may come from a stranger's report
		if cause := recover(); cause != nil {
			judgement = undecided(fmt.Errorf("the claim panicked: %v", cause))
		}
	}()
	judgement = c.weigh(arms)
	judgement.Emulated = c.Emulated != nil && c.Emulated(arms.Trial)
	judgement.Reference = c.Reference != nil && c.Reference(arms.Trial)
	return judgement
}

func (c *Claim[E]) weigh(arms Arms[E]) Judgement {
	judging.Lock()
	defer judging.Unlock()
	for _, step := range []struct {
		matcher  types.GomegaMatcher
		arm      E
		reason   string
		expected string
	}{
		{c.Premise, arms.Control, "the control was not set up as intended", c.Method.Control},
		{c.Premise, arms.Trial, "the trial was not set up as intended", c.Method.Trial},
		{c.Control, arms.Control, "the control did not give the other answer", c.Method.Control},
	} {
		mismatch, err := apply(step.matcher, step.arm)
		if err != nil {
			return undecided(err)
		}
		if mismatch != "" {
			return Judgement{Verdict: reports.Inconclusive, Reason: step.reason + ": " + mismatch, Expected: step.expected}
		}
	}
	if c.Control == nil || c.Holds == nil && c.Objects == nil {
		return undecided(errors.New("the claim lacks a Control or a Holds"))
	}
	judgement := c.weighTrial(arms.Trial)
	if c.Objects != nil {
		judgement = c.withObjects(judgement, arms.Trial)
	}
	if judgement.Verdict == reports.Proven && c.Finding != nil {
		judgement.Reason = oneLine(c.Finding(arms.Trial))
	}
	return judgement
}

func (c *Claim[E]) weighTrial(trial E) Judgement {
	mismatch, err := apply(c.Holds, trial)
	if err != nil {
		return undecided(err)
	}
	if mismatch == "" {
		return Judgement{Verdict: reports.Proven, Reason: reports.AsStated}
	}
	broken := "the trial broke the claim"
	if c.Hazard {
		broken = "the trial did not show the hazard"
	}
	return Judgement{Verdict: reports.Refuted, Reason: broken + ": " + mismatch, Expected: c.Statement}
}

func undecided(err error) Judgement {
	return Judgement{Verdict: reports.Inconclusive, Reason: "the evidence does not decide: " + oneLine(err.Error())}
}

// apply returns "" for a match, and if there is no matcher.
func apply[E any](matcher types.GomegaMatcher, arm E) (mismatch string, err error) {
	if matcher == nil {
		return "", nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a matcher panicked: %v", cause)
		}
	}()
	matched, err := matcher.Match(arm)
	if matched || err != nil {
		return "", err
	}
	return cmp.Or(oneLine(matcher.FailureMessage(arm)), "no match"), nil
}

// judgeEncoded is how every verdict is reached, in a run and in verify alike.
func (c *Claim[E]) judgeEncoded(evidence []byte) Judgement {
	var arms Arms[*E]
	decoder := json.NewDecoder(bytes.NewReader(evidence))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&arms); err != nil {
		return undecided(err)
	}
	if arms.Trial == nil || arms.Control == nil || decoder.More() {
		return undecided(errors.New("it is not one trial and one control"))
	}
	return c.Judge(Arms[E]{Trial: *arms.Trial, Control: *arms.Control})
}

var (
	fieldPreamble = regexp.MustCompile(`Value for field '([^']+)' failed to satisfy matcher\.`)
	typePreamble  = regexp.MustCompile(`<[^<>]+>: `)
)

// oneLine rewrites Gomega's layout for a reader who does not have the code at hand.
func oneLine(message string) string {
	message = fieldPreamble.ReplaceAllString(message, "$1:")
	return plaintext.Short(typePreamble.ReplaceAllString(message, ""), maxReasonLength)
}
