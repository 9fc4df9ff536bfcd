package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/kube/celtext"
)

// expression is one of a policy's CEL expressions.
type expression struct {
	// field is such as "spec.validations[0]".
	field, text string
}

func (p *policy) expressions() []expression {
	return slices.Concat(p.conditions(), p.variables(), p.mutations(), p.validations(), p.auditAnnotations())
}

func (p *policy) conditions() (all []expression) {
	for i, condition := range p.spec.MatchConditions {
		all = append(all, expression{fmt.Sprintf("spec.matchConditions[%d]", i), condition.Expression})
	}
	return all
}

func (p *policy) variables() (all []expression) {
	for i, variable := range p.spec.Variables {
		all = append(all, expression{fmt.Sprintf("spec.variables[%d]", i), variable.Expression})
	}
	return all
}

func (p *policy) mutations() (all []expression) {
	for i, mutation := range p.spec.Mutations {
		e := expression{field: fmt.Sprintf("spec.mutations[%d]", i)}
		if mutation.JSONPatch != nil {
			e.text = mutation.JSONPatch.Expression
		} else if mutation.ApplyConfiguration != nil {
			e.text = mutation.ApplyConfiguration.Expression
		}
		all = append(all, e)
	}
	return all
}

func (p *policy) validations() (all []expression) {
	for i, validation := range p.spec.Validations {
		all = append(all, expression{fmt.Sprintf("spec.validations[%d]", i), validation.Expression})
	}
	return all
}

func (p *policy) auditAnnotations() (all []expression) {
	for i, annotation := range p.spec.AuditAnnotations {
		all = append(all, expression{fmt.Sprintf("spec.auditAnnotations[%d]", i), annotation.ValueExpression})
	}
	return all
}

// anyMutation is for when the server does not say which of the policy's mutations is at fault.
func (p *policy) anyMutation() expression {
	if all := p.mutations(); len(all) == 1 {
		return all[0]
	}
	return expression{field: "spec.mutations"}
}

// sourceOf has each expression on a line, with no comments.
func sourceOf(expressions []expression) string {
	var source strings.Builder
	for _, e := range expressions {
		source.WriteString(celtext.OneLine(e.text) + "\n")
	}
	return source.String()
}
