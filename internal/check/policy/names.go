package policy

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/session"
)

// The server returns no result for an object whose name is taken, and cannot store it. It is then sent under another
// name. This file finds the policies to which that makes a difference.

const namePattern = `\b(?:(?:object|oldObject)\.\??metadata(?:\.\??name\b|\[\??["']name["']\])|request\.name\b)`

var (
	// nameUse also matches the whole metadata, which a variable may pass on.
	nameUse = regexp.MustCompile(namePattern + `|\b(?:object|oldObject)\.\??metadata\s*(?:[^.\[\s]|$)`)
	// Neither of these can tell the names apart: normalise restores a copy, and the other name only has a suffix.
	nameCopy   = regexp.MustCompile(`[:+]\s*` + namePattern + `\s*[,}]|:\s*` + namePattern + `\s*\+`)
	namePrefix = regexp.MustCompile(namePattern + `\.startsWith\(`)
	// nameComparison can, if it is with the object's own name.
	nameComparison = regexp.MustCompile(namePattern + `\s*[=!]=\s*["']([^"']*)["']`)
)

// testsName is false only if the CEL source treats the object in the same way under another name.
func testsName(source, name string) bool {
	for _, match := range nameComparison.FindAllStringSubmatch(source, -1) {
		if match[1] == name {
			return true
		}
	}
	for _, harmless := range []*regexp.Regexp{nameComparison, nameCopy, namePrefix} {
		source = harmless.ReplaceAllString(source, "")
	}
	return nameUse.MatchString(source)
}

// singlesOut reports whether the policy's rules, selectors or expressions may treat this name unlike another.
func (p *policy) singlesOut(object *unstructured.Unstructured) bool {
	name := object.GetName()
	for _, scope := range p.scopes() {
		for _, rule := range slices.Concat(scope.ResourceRules, scope.ExcludeResourceRules) {
			if slices.Contains(rule.ResourceNames, name) {
				return true
			}
		}
		for _, r := range slices.Concat(requirementsOf(scope.NamespaceSelector), requirementsOf(scope.ObjectSelector)) {
			if object.GetKind() == "Namespace" && r.Key() == corev1.LabelMetadataName && r.Values().Has(name) {
				return true
			}
		}
	}
	return testsName(p.source, name)
}

// mutatorsByName returns those that may do something else to a new object under another name.
// matched are those that match it under its own.
func (out *sender) mutatorsByName(ctx context.Context, c call, matched []*policy) []*policy {
	name, candidates := c.object.GetName(), having(out.candidates(c), (*policy).mutates)
	c.object = renamed(c.object)
	var other ruling
	out.traceMutators(ctx, c, candidates, &other)
	return having(candidates, func(p *policy) bool {
		matches := slices.Contains(matched, p)
		return matches != slices.Contains(other.matched, p) ||
			matches && testsName(sourceOf(slices.Concat(p.variables(), p.mutations())), name)
	})
}

// gapOfTakenName is nil if a sample's result under another name stands for that under its own.
func (out *sender) gapOfTakenName(ctx context.Context, s *sample) *gap {
	if s.mutated.object == nil {
		return out.gapOf(s.object, "the API server has an object of this name and refuses any other, so there is no result")
	}
	if byName := out.mutatorsByName(ctx, creation(s.object, s.user), s.created.mutators()); len(byName) > 0 {
		return out.gapOf(s.object, nameMatters(byName))
	}
	return nil
}

func nameMatters(policies []*policy) string {
	return "the API server has an object of this name, so it gets another, and the name matters to " +
		check.SomeOf(namesOf(policies))
}

func renamed(object *unstructured.Unstructured) *unstructured.Unstructured {
	name := cmp.Or(object.GetName(), object.GetGenerateName())
	object = object.DeepCopy()
	object.SetName(name[:min(len(name), maxKeptName)] + session.NewID())
	return object
}
