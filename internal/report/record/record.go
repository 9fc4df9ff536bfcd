// Package record copies a report's evidence to where package claimtest reads it.
package record

import (
	"errors"
	"fmt"
	"path"
	"regexp"

	"github.com/haruspex/haruspex/reports"
)

// Recording is the evidence of a report's proven claims.
type Recording struct {
	// Files are by the names that claimtest gives them.
	Files reports.Files
	// NotProven are the claims that were asked for, and left out.
	NotProven []reports.Claim
}

// Of takes the claims whose id matches focus.
func Of(dir string, focus *regexp.Regexp) (Recording, error) {
	report, files, err := reports.Read(dir)
	if err != nil {
		return Recording{}, err
	}
	if report.Sabotage != "" {
		return Recording{}, fmt.Errorf("the report is of a cluster that the sabotage %s had broken", report.Sabotage)
	}
	recording, owners := Recording{Files: reports.Files{}}, map[string]string{}
	for _, c := range report.Claims {
		name := path.Base(c.ID) + ".json"
		switch {
		case !focus.MatchString(c.ID):
		case c.Verdict != reports.Proven || c.Evidence == "":
			recording.NotProven = append(recording.NotProven, c)
		case owners[name] != "":
			return Recording{}, fmt.Errorf("%s and %s would both be %s; give --focus, and a folder for each suite",
				owners[name], c.ID, name)
		default:
			recording.Files[name], owners[name] = files[c.Evidence], c.ID
		}
	}
	if len(recording.Files)+len(recording.NotProven) == 0 {
		return Recording{}, errors.New("--focus matches no claim of the report")
	}
	return recording, nil
}
