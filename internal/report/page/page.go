// Package page is the frame of every HTML page: one style sheet, one script,
// and a policy under which nothing else loads.
package page

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"time"

	"github.com/haruspex/haruspex/internal/text/plaintext"
)

var (
	//go:embed frame.html.tmpl
	frame string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

func hash(content string) string {
	sum := sha256.Sum256([]byte(content))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// signs say by their shapes what colours say too.
var signs = map[string]string{
	"proven": "✓", "passed": "✓", "refuted": "✗", "failed": "✗", "inconclusive": "?", "incomplete": "?",
	"skipped": "–", "excused": "–", "hazard present": "!", "hazard absent": "○",
	"held": "✓", "broken": "✗", "partly shown": "◐", "not tried": "–",
	"supporting evidence": "●", "partial supporting evidence": "◐", "contrary evidence": "✗", "no evidence": "–",
}

// Must parses a page that is built into the program. It may use the templates that the frame defines.
func Must(text string) *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"style":  func() template.CSS { return template.CSS(style) },
		"script": func() template.JS { return template.JS(script) },
		"policy": func() string {
			return fmt.Sprintf(
				"default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src %s; script-src %s",
				hash(style), hash(script))
		},
		// Escaping keeps text from becoming markup, and this keeps it from turning the text around it.
		"text": plaintext.Clean,
		"sign": func(word string) string { return cmp.Or(signs[word], "–") },
		"when": func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") },
	}).Parse(frame + text))
}
