package oscal

import (
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/text/plaintext"
)

// OSCAL's Markdown also has superscripts and {{ insert }}.
var extensions = strings.NewReplacer("^", `\^`, "{", `\{`)

// markdown keeps text from becoming markup in a title, a description or a remark.
func markdown(text string) string { return extensions.Replace(plaintext.Markdown(text)) }

// paragraphs leaves out those that are empty.
func paragraphs(texts ...string) string {
	var kept []string
	for _, text := range texts {
		if text != "" {
			kept = append(kept, markdown(text))
		}
	}
	return strings.Join(kept, "\n\n")
}

func labelled(label, text string) string {
	if text == "" {
		return ""
	}
	return label + ": " + text
}

func prop(name, value string) property {
	return property{Name: name, Namespace: namespace, Value: plaintext.Line(value)}
}

// props leaves out those with no value, which OSCAL does not allow.
func props(all ...property) []property {
	return slices.DeleteFunc(all, func(p property) bool { return p.Value == "" })
}
