package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/haruspex/haruspex/internal/kube/celtext"
	"github.com/haruspex/haruspex/internal/testbed/mutation"
)

// Each policy is installed twice. One copy is as written, and decides. The other is traced: it has the same rules and
// expressions, and reports all that it matches, denies or fails on. The server itself names only one denial, and no
// match or ignored error.
//
// A copy acts only on the requests that ask for it, so none touches the cluster's own traffic or the check's set-up.
// The exception is a missing parameter, which denies a request before any match condition is evaluated.

// policyCopy is what is installed.
type policyCopy struct {
	of       *policy
	name     string
	spec     policySpec
	bindings []bindingSpec
}

// Besides the name of one copy, a call can ask for all the as-written copies of a kind.
const allMutating, allValidating = mutatingKind, validatingKind

const (
	tracedSuffix = "t"
	// matchedMark is reported by a traced copy that matches.
	matchedMark = "planted-matched"
	// soundMark is reported by one in which no expression fails.
	soundMark = "planted-sound"
	// resultPrefix starts the names of the variables that hold a traced copy's validations and audit annotations.
	resultPrefix = "haruspex_"
)

// ownCopy matches the name of a copy.
var ownCopy = regexp.MustCompile(`^hx-\w+-\d+t?$`)

func (p *policy) tracedID() string { return p.id + tracedSuffix }

func bindingName(copyName string, index int) string { return fmt.Sprint(copyName, "-", index) }

// uidFor lists the acting copies in the sender's uid, which every verb has and which policies have no use for.
func uidFor(acting []string) string { return "," + strings.Join(acting, ",") + "," }

// gate is the match condition that holds if a call asks for one of these names.
func gate(names ...string) admissionv1.MatchCondition {
	var tests []string
	for _, name := range names {
		tests = append(tests, fmt.Sprintf(`request.userInfo.?uid.orValue("").contains(%q)`, uidFor([]string{name})))
	}
	return admissionv1.MatchCondition{Name: "haruspex.dev/acting", Expression: strings.Join(tests, " || ")}
}

// maxConditions is the server's limit on match conditions.
const maxConditions = 64

// gated adds the gate to a policy's conditions. Where there is no room for it, it joins the last of them.
func gated(conditions []admissionv1.MatchCondition, gate admissionv1.MatchCondition) []admissionv1.MatchCondition {
	conditions = slices.Clone(conditions)
	if len(conditions) < maxConditions {
		return append(conditions, gate)
	}
	last := &conditions[len(conditions)-1]
	last.Expression = "(" + gate.Expression + ")" + afterGate(last.Expression)
	return conditions
}

func afterGate(condition string) string { return " && (" + celtext.OneLine(condition) + ")" }

// unbound is the policy exactly as it is written, for the server to validate. With no binding it does nothing.
func (p *policy) unbound() policyCopy {
	return policyCopy{of: p, name: p.id + "-unbound", spec: p.spec}
}

func (p *policy) copyNamed(name string) policyCopy {
	c := policyCopy{of: p, name: name, spec: p.spec}
	for _, b := range p.bindings {
		spec := b.spec
		spec.PolicyName = name
		c.bindings = append(c.bindings, spec)
	}
	return c
}

func (p *policy) asWritten() policyCopy {
	c := p.copyNamed(p.id)
	c.spec.MatchConditions = gated(p.spec.MatchConditions, gate(p.id, p.GetKind()))
	for i, b := range p.bindings {
		if b.warns() && !b.denies() { // a response has room for few warnings, and the traced copies need it
			c.bindings[i].ValidationActions = []admissionv1.ValidationAction{admissionv1.Audit}
		}
	}
	return c
}

func (p *policy) traced() policyCopy {
	c := p.copyNamed(p.tracedID())
	c.spec.FailurePolicy = new(admissionv1.Fail)
	c.spec.MatchConditions = nil
	for _, condition := range p.spec.MatchConditions {
		condition.Expression = celtext.OneLine(condition.Expression) // the server drops a warning with a line break
		c.spec.MatchConditions = append(c.spec.MatchConditions, condition)
	}
	c.spec.MatchConditions = gated(c.spec.MatchConditions, gate(c.name))
	if p.mutates() {
		// A refusal lists every mutation that failed, whatever would have become of the object.
		c.spec.Mutations = append(slices.Clone(p.spec.Mutations), mutation.Failing(matchedMark))
		return c
	}
	c.traceValidations()
	for i := range c.bindings {
		c.bindings[i].ValidationActions = []admissionv1.ValidationAction{admissionv1.Warn}
	}
	return c
}

// traceValidations moves each expression into a variable. An error then names that, and does not quote it all.
// A denial's message starts with the index of its validation.
func (c *policyCopy) traceValidations() {
	p := c.of
	c.spec.Variables = slices.Clone(p.spec.Variables)
	var results []string
	define := func(expression string) string {
		name := resultPrefix + strconv.Itoa(len(results))
		c.spec.Variables = append(c.spec.Variables, admissionv1.Variable{Name: name, Expression: expression})
		results = append(results, "variables."+name)
		return "variables." + name
	}
	var validations []admissionv1.Validation
	for i, written := range p.spec.Validations {
		traced := admissionv1.Validation{Expression: define(written.Expression), Message: strconv.Itoa(i)}
		if written.MessageExpression != "" {
			traced.MessageExpression = fmt.Sprintf("\"%d \" + (%s\n)", i, written.MessageExpression)
		}
		validations = append(validations, traced)
	}
	for _, annotation := range p.spec.AuditAnnotations {
		evaluates := fmt.Sprintf("size([%s\n]) == 1", annotation.ValueExpression)
		validations = append(validations, admissionv1.Validation{Expression: define(evaluates)})
	}
	marks := []admissionv1.Validation{{Expression: "false", Message: matchedMark}}
	if p.canHideErrors() { // so that an error shows even if its own warning is dropped
		failsWithAny := fmt.Sprintf("size([%s]) < 0", strings.Join(results, ", "))
		marks = append(marks, admissionv1.Validation{Expression: failsWithAny, Message: soundMark})
	}
	c.spec.Validations, c.spec.AuditAnnotations = slices.Concat(marks, validations), nil
}

// excluding keeps a copy from matching the ConfigMaps with these names, even when its parameter is missing.
func (c policyCopy) excluding(names []string) policyCopy {
	if c.spec.MatchConstraints != nil && len(names) > 0 {
		constraints := c.spec.MatchConstraints.DeepCopy()
		constraints.ExcludeResourceRules = append(constraints.ExcludeResourceRules,
			configMapRule(admissionv1.OperationAll, names...))
		c.spec.MatchConstraints = constraints
	}
	return c
}

func configMapRule(verb admissionv1.OperationType, names ...string) admissionv1.NamedRuleWithOperations {
	rule := mutation.OnCreate("configmaps")
	rule.Operations = []admissionv1.OperationType{verb}
	return admissionv1.NamedRuleWithOperations{ResourceNames: names, RuleWithOperations: rule}
}
