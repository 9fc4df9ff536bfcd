package policy

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/haruspex/haruspex/internal/kube/celtext"
	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/reports"
)

// effect is what a policy did to a request.
type effect string

const (
	// A validation was false. The binding's actions decide which of these follows.
	denied  effect = "denied"
	warned  effect = "warned"
	audited effect = "audited"
	// The policy had an error. That denies the request, unless failurePolicy: Ignore or the binding's actions hide it.
	failed      effect = "failed"
	ignored     effect = "failed-and-ignored"
	notEnforced effect = "failed-and-not-enforced"
	// broke is for a mutation whose result the server refuses, and mutated for any other that is to blame.
	broke   effect = "broke"
	mutated effect = "mutated"
)

func (e effect) blocks() bool { return e == denied || e == failed || e == broke }

func (e effect) isObjection() bool { return e == denied || e == warned || e == audited }

func (e effect) isHiddenError() bool { return e == ignored || e == notEnforced }

// reaction is one thing that one policy did to a request. Its exported fields are fit to show.
type reaction struct {
	Policy     reports.Object `json:"policy"`
	Effect     effect         `json:"effect"`
	Field      string         `json:"field,omitempty"`
	Expression string         `json:"expression,omitempty"`
	Message    string         `json:"message,omitempty"`
	// HasExpectedMessage is set for an object of --expect-denied, from the whole message.
	HasExpectedMessage bool `json:"hasExpectedMessage,omitempty"`

	// whole is the message as the server has it.
	whole string
}

const maxExpressionLength, maxMessageLength = 300, 400

func (e *experiment) reactionOf(p *policy, what effect, at expression, message string) reaction {
	return reaction{
		Policy: p.reference(), Effect: what, Field: at.field, whole: message,
		Expression: plaintext.Short(e.filter.Expression(at.text), maxExpressionLength),
		Message:    plaintext.Short(e.filter.Message(message), maxMessageLength),
	}
}

// denialBy describes a validation that was false. computed is the result of its messageExpression, if any.
func (e *experiment) denialBy(p *policy, b binding, index int, computed string) reaction {
	what := audited
	if b.denies() {
		what = denied
	} else if b.warns() {
		what = warned
	}
	validation := p.spec.Validations[index]
	message := cmp.Or(strings.TrimSpace(computed), strings.TrimSpace(validation.Message))
	r := e.reactionOf(p, what, p.validations()[index], message)
	r.whole = cmp.Or(message, "failed expression: "+strings.TrimSpace(validation.Expression))
	return r
}

// errorIn describes an error. enforced is false if the binding does not deny.
func (e *experiment) errorIn(p *policy, enforced bool, text string) reaction {
	what := failed
	if p.ignoresErrors() {
		what = ignored
	} else if !enforced {
		what = notEnforced
	}
	at, cause := p.locate(text)
	return e.reactionOf(p, what, at, cause)
}

var failedVariable = regexp.MustCompile(`^composited variable "(\w+)" fails to evaluate: `)

const (
	evaluationError    = "' resulted in error: "
	configurationError = "failed to configure "
)

// locate finds the expression that an error of the server is about, and the error's own words.
func (p *policy) locate(text string) (at expression, cause string) {
	if strings.HasPrefix(text, configurationError) {
		return expression{}, text
	}
	quoted, cause, isOfExpression := strings.Cut(text, evaluationError)
	if !isOfExpression {
		if p.mutates() { // the patch could not be applied
			return p.anyMutation(), text
		}
		return expression{}, text
	}
	cause, _, _ = strings.Cut(cause, ", expression '") // several match conditions failed
	for _, e := range p.expressions() {
		forms := []string{"'" + e.text, "'" + celtext.OneLine(e.text), afterGate(e.text)}
		if slices.ContainsFunc(forms, func(form string) bool { return strings.HasSuffix(quoted, form) }) {
			at = e
		}
	}
	for match := failedVariable.FindStringSubmatch(cause); match != nil; match = failedVariable.FindStringSubmatch(cause) {
		at, cause = cmp.Or(p.variableNamed(match[1]), at), cause[len(match[0]):]
	}
	return at, cause
}

// variableNamed returns one of the policy's variables, or the expression that the traced copy has moved into one.
func (p *policy) variableNamed(name string) expression {
	for i, variable := range p.spec.Variables {
		if variable.Name == name {
			return p.variables()[i]
		}
	}
	moved := slices.Concat(p.validations(), p.auditAnnotations())
	if i, err := strconv.Atoi(strings.TrimPrefix(name, resultPrefix)); err == nil && i < len(moved) {
		return moved[i]
	}
	return expression{}
}
