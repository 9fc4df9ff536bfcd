// Package waiverfile reads the file that --waivers names. docs/reports.md has its format.
package waiverfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/haruspex/haruspex/internal/text/claimid"
	"github.com/haruspex/haruspex/internal/text/textfile"
	"github.com/haruspex/haruspex/reports"
)

const maxSize, version = 256 << 10, "1"

type waiver struct {
	Claim, Reason, Owner, Expires string
	Covers                        []reports.Verdict
}

type file struct {
	Version string
	Waivers []waiver
}

func (f file) FormatVersion() string { return f.Version }

// The parser's words for our types.
var plainly = strings.NewReplacer(
	"not found in type waiverfile.waiver", "is unknown; a waiver has claim, reason, owner, expires and covers",
	"not found in type waiverfile.file", "is unknown; the file has version and waivers",
	"[]reports.Verdict", "a list of verdicts, such as [refuted, inconclusive]", "reports.Verdict", "a verdict",
	"[]waiverfile.waiver", "a list of waivers", "waiverfile.waiver", "a waiver",
	"waiverfile.file", "a map with the key waivers")

// Load reads and checks a file.
func Load(path string) ([]reports.Waiver, error) {
	text, err := textfile.ReadYAML(path, maxSize)
	if err != nil {
		return nil, err
	}
	waivers, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return waivers, nil
}

func parse(text []byte) (waivers []reports.Waiver, err error) {
	documents, err := textfile.DecodeAll[file](text, version, plainly)
	if err != nil {
		return nil, err
	}
	for _, document := range documents {
		for _, w := range document.Waivers {
			checked, err := w.check()
			sameClaim := func(earlier reports.Waiver) bool { return earlier.Claim == checked.Claim }
			if err == nil && slices.ContainsFunc(waivers, sameClaim) {
				err = fmt.Errorf("%s has a waiver already", checked.Claim)
			}
			if err != nil {
				return nil, fmt.Errorf("waiver %d: %w", len(waivers)+1, err)
			}
			waivers = append(waivers, checked)
		}
	}
	return waivers, nil
}

func (w waiver) check() (reports.Waiver, error) {
	checked := reports.Waiver{
		Claim:   strings.TrimSpace(w.Claim),
		Reason:  strings.TrimSpace(w.Reason),
		Owner:   strings.TrimSpace(w.Owner),
		Expires: strings.TrimSpace(w.Expires),
	}
	for _, field := range [][2]string{
		{"claim", checked.Claim},
		{"reason", checked.Reason},
		{"owner", checked.Owner},
		{"expires", checked.Expires},
	} {
		if field[1] == "" {
			return checked, fmt.Errorf("%s is missing", field[0])
		}
	}
	if !claimid.Valid(checked.Claim) {
		return checked, fmt.Errorf("claim is %.100q; it must be one claim's id, with no wildcard", checked.Claim)
	}
	checked.Expires = strings.TrimSuffix(checked.Expires, "T00:00:00Z") // as tools that rewrite YAML give a date
	if _, err := time.Parse(time.DateOnly, checked.Expires); err != nil {
		return checked, fmt.Errorf("expires is %.100q; it must be a date such as 2027-01-31", w.Expires)
	}
	if w.Covers != nil && len(w.Covers) == 0 {
		return checked, errors.New("covers is empty; leave it out to cover a refutation")
	}
	for _, verdict := range w.Covers {
		if verdict != reports.Refuted && verdict != reports.Inconclusive && verdict != reports.Skipped {
			return checked, fmt.Errorf("covers has %.100q; it may have refuted, inconclusive and skipped", verdict)
		}
	}
	checked.Covers = slices.Compact(slices.Sorted(slices.Values(w.Covers)))
	return checked, nil
}
