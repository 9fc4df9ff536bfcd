package reports

import (
	"bytes"
	_ "embed"
	"regexp"
	"text/template"

	"github.com/haruspex/haruspex/internal/text/plaintext"
)

//go:embed summary.md.tmpl
var summaryTemplate string

// markdownActive matches what could start markup, a table cell, HTML, a mention or an automatic link.
var markdownActive = regexp.MustCompile("[\\\\`*_\\[\\]<>|~&#!$@]|://|www\\.")

func markdownText(text string) string {
	return markdownActive.ReplaceAllStringFunc(plaintext.Line(text), func(match string) string {
		if match == "www." {
			return `www\.`
		}
		return `\` + match
	})
}

func renderSummary(r *Report) ([]byte, error) {
	page, err := template.New("summary").Funcs(template.FuncMap{"text": markdownText}).Parse(summaryTemplate)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = page.Execute(&out, r)
	return out.Bytes(), err
}
