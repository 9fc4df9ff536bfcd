package reports

import (
	"bytes"
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"strings"
	"text/template"

	"github.com/haruspex/haruspex/internal/text/plaintext"
)

//go:embed summary.md.tmpl
var summaryTemplate string

// GitHub drops a job summary of over 1 MiB, and is slow to show a long table.
const maxSummaryRows, maxSummaryTableSize = 1000, 512 << 10

type summary struct {
	*Report
	Flows   *flowTable
	Objects objectTable
}

// objectTable has the results of all claims, with the worst first.
type objectTable struct {
	Rows    []string
	LeftOut ObjectResults
}

func objectTableOf(r *Report) (table objectTable) {
	size := 0
	for _, outcome := range objectOutcomes {
		for _, c := range r.Claims {
			for _, result := range c.Objects.With(outcome) {
				if len(table.Rows) >= maxSummaryRows || size >= maxSummaryTableSize {
					table.LeftOut = append(table.LeftOut, result)
					continue
				}
				row := objectRow(c, result)
				table.Rows, size = append(table.Rows, row), size+len(row)
			}
		}
	}
	return table
}

func objectRow(c Claim, result ObjectResult) string {
	var seen []string
	if result.Message != "" {
		seen = append(seen, plaintext.Markdown(result.Message))
	}
	for _, line := range result.Diff {
		seen = append(seen, markdownDiffLine(line))
	}
	outcome := string(result.Outcome)
	if result.Outcome.IsOpen() {
		outcome = strings.Join(append([]string{"**" + outcome + "**"}, c.Qualifiers()...), ", ")
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %s |", outcome, plaintext.Markdown(result.Subject()),
		plaintext.Markdown(result.Place()), plaintext.Markdown(path.Base(c.ID)), strings.Join(seen, "<br>"))
}

// diffIndent is a line's sign, and the spaces that show how YAML nests.
var diffIndent = regexp.MustCompile(`^[-+] {2,}`)

func markdownDiffLine(line string) string {
	indent := diffIndent.FindString(line)
	return strings.ReplaceAll(indent, " ", "&nbsp;") + plaintext.Markdown(line[len(indent):])
}

func renderSummary(r *Report, files Files) ([]byte, error) {
	page, err := template.New("summary").Funcs(template.FuncMap{"text": plaintext.Markdown}).Parse(summaryTemplate)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = page.Execute(&out, summary{Report: r, Flows: flowTableOf(r, files), Objects: objectTableOf(r)})
	return out.Bytes(), err
}
