package routes

import (
	"regexp"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/check/routes/plan"
	"github.com/haruspex/haruspex/internal/manifest"
)

var (
	colour = regexp.MustCompile("\x1b\\[[0-9;]*m")
	// A term is all between two spaces, but for those inside double quotes.
	term = regexp.MustCompile(`(?:"(?:[^"\\]|\\.)*"|\S)+`)
	word = regexp.MustCompile(`[\pL\pN]+`)
)

// warningsIn returns what ingress2gateway wrote to standard error, without its hints and without the user's values.
// It draws a box round each message.
func warningsIn(lines []string, objects []manifest.Object) (warnings []string) {
	hide := newHider(objects)
	var box []string
	var object string
	var isHint bool
	add := func(text string) {
		if text = hide(text); text != "" && !slices.Contains(warnings, text) {
			warnings = append(warnings, text)
		}
	}
	for _, line := range lines {
		line = strings.TrimSpace(colour.ReplaceAllString(line, ""))
		text := strings.TrimSpace(strings.TrimPrefix(line, "│"))
		switch {
		case line == "Usage:": // its help follows every error
			return warnings
		case strings.HasPrefix(line, "┌"):
			box, object, isHint = nil, "", strings.Contains(line, "INFO")
		case strings.HasPrefix(line, "└"):
			if !isHint {
				add(object + strings.Join(box, " "))
			}
		case !strings.HasPrefix(line, "│"):
			add(line)
		case strings.HasPrefix(text, "object: "):
			object = strings.ReplaceAll(strings.TrimPrefix(text, "object: "), ": ", " ") + ": "
		case !strings.HasPrefix(text, "source: "):
			box = append(box, text)
		}
	}
	return warnings
}

// newHider returns what hides each term that has a word from the value of an annotation, unless the term is a name.
// ingress2gateway gets only Ingresses and Services, and those hold no other values.
func newHider(objects []manifest.Object) func(string) string {
	names, values := map[string]bool{}, map[string]bool{}
	for _, object := range objects {
		if object.GetKind() != "Ingress" && object.GetKind() != "Service" {
			continue
		}
		names[object.GetName()], names[object.GetNamespace()+"/"+object.GetName()] = true, true
		for key, value := range object.GetAnnotations() {
			if names[key] = true; !plan.Bookkeeping.MatchString(key) {
				for _, one := range word.FindAllString(value, -1) {
					values[strings.ToLower(one)] = true
				}
			}
		}
	}
	return func(text string) string {
		return term.ReplaceAllStringFunc(text, func(one string) string {
			words := word.FindAllString(strings.ToLower(one), -1)
			isValue := slices.ContainsFunc(words, func(w string) bool { return values[w] })
			if isValue && !names[strings.Trim(one, `"'.,:;()`)] {
				return "(hidden)"
			}
			return one
		})
	}
}
