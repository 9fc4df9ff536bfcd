package export

import (
	"fmt"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/text/plaintext"
)

// maxAnnotations is how many of each level GitHub's runner keeps for one step. It drops the others in silence.
const maxAnnotations = 10

var commands = map[level]string{levelError: "error", levelWarning: "warning", levelNote: "notice"}

// Annotations returns GitHub Actions workflow commands, one to a line, for everything that did not pass.
func Annotations(o Outcome) (lines []string) {
	findings := findingsOf(o)
	for _, severity := range levels {
		alike := slices.DeleteFunc(slices.Clone(findings), func(f finding) bool { return f.level != severity })
		if len(alike) > maxAnnotations {
			more := fmt.Sprintf("%d more findings are in the report and the job's summary.", len(alike)-maxAnnotations+1)
			alike = append(alike[:maxAnnotations-1], finding{rule: "check " + o.Check, level: severity, message: more})
		}
		for _, f := range alike {
			lines = append(lines, annotationOf(f))
		}
	}
	return lines
}

// The runner undoes these escapes. With them, no text can end a property or the line.
var (
	dataEscapes     = strings.NewReplacer("%", "%25", "\n", "%0A")
	propertyEscapes = strings.NewReplacer("%", "%25", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// annotationOf also applies plaintext.Log, since the runner prints the message, and other systems read that log.
func annotationOf(f finding) string {
	var properties []string
	if f.file != "" {
		properties = append(properties,
			"file="+propertyEscapes.Replace(plaintext.Log(f.file)), fmt.Sprint("line=", max(1, f.line)))
	}
	title := f.rule
	if f.waiver != nil {
		title += " (waived)"
	}
	properties = append(properties, "title="+propertyEscapes.Replace(title))
	return fmt.Sprintf("::%s %s::%s",
		commands[f.level], strings.Join(properties, ","), dataEscapes.Replace(plaintext.Log(f.message)))
}
