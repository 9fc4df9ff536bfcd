package check

import (
	"fmt"
	"strings"

	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// printAccount says what was read and what was passed over.
func (in *Input) printAccount(out Printer) {
	var files []string
	inFiles := 0
	for _, source := range in.Sources {
		switch source.Form {
		case manifest.Plain:
			files, inFiles = append(files, source.Path), inFiles+source.Objects
		case manifest.Values:
			out.Labelled(progress.Gray, "read", "values from "+source.Path)
		default:
			printRead(out, source.Objects, source.Path)
		}
	}
	if len(files) > 0 {
		printRead(out, inFiles, SomeOf(files))
	}
	in.printPassedOver(out)
}

// printPassedOver has a line for each reason. It names all that may hold an object.
func (in *Input) printPassedOver(out Printer) {
	var reasons []manifest.PassedOver
	paths := map[string][]string{}
	seen := map[manifest.PassedOver]bool{} // two flags may name one folder
	for _, one := range in.PassedOver {
		if paths[one.Reason] == nil {
			reasons = append(reasons, one)
		}
		if !seen[one] {
			paths[one.Reason], seen[one] = append(paths[one.Reason], one.Path), true
		}
	}
	for _, first := range reasons {
		listed := strings.Join(paths[first.Reason], ", ")
		if first.Harmless {
			listed = SomeOf(paths[first.Reason])
		}
		out.Labelled(progress.Yellow, "passed over", first.Reason+": "+listed)
	}
}

// SomeOf lists the first few names, and counts the rest.
func SomeOf(names []string) string {
	const mostListed = 5
	if len(names) <= mostListed {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:mostListed], ", "), len(names)-mostListed)
}

func printRead(out Printer, objects int, from string) {
	noun := "objects"
	if objects == 1 {
		noun = "object"
	}
	out.Labelled(progress.Gray, "read", fmt.Sprintf("%d %s from %s", objects, noun, from))
}
