package export

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"

	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/reports"
)

const (
	sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
	homePage    = "https://github.com/haruspex/haruspex"
	// noFile is the path of a finding that is in no file. GitHub refuses a whole log if one result has no path.
	noFile = "not-in-a-file"
)

// SARIF returns a log with a result for everything that did not pass.
func SARIF(o Outcome) Log {
	rules := rulesOf(o.Report)
	indexes := map[string]int{}
	for i, r := range rules {
		indexes[r.ID] = i
	}
	results, seen := []result{}, map[string]int{}
	for _, f := range findingsOf(o) {
		// Neither the line nor the message is part of it, so an alert outlives an edit of its file.
		identity := fmt.Sprintf("%q %q %q", f.rule, f.file, f.subject)
		seen[identity]++
		r := result{
			RuleID: f.rule, RuleIndex: indexes[f.rule], Level: f.level,
			Message: messageOf(f.message), Locations: locationsOf(f), Suppressions: []suppression{},
			PartialFingerprints: fingerprints{fmt.Sprintf("%.16x:%d", sha256.Sum256([]byte(identity)), seen[identity])},
		}
		if f.waiver != nil {
			r.Suppressions = []suppression{{Kind: "external", Justification: plaintext.Clean(f.waiver.String())}}
		}
		results = append(results, r)
	}
	return Log{Schema: sarifSchema, Version: "2.1.0", Runs: []run{{
		Tool:        tool{driver{Name: "Haruspex", Version: o.Tool.Version, InformationURI: homePage, Rules: rules}},
		Invocations: []invocation{invocationOf(o)},
		Results:     results,
	}}}
}

func rulesOf(r *reports.Report) []rule {
	rules := []rule{
		newRule(invalidInputRule, levelError, "The flags and the input are valid.", "Fix what the message names."),
		newRule(incompleteRule, levelError, "The check runs to its end.", "Fix the cause, and run the check again."),
	}
	if r == nil {
		return rules
	}
	for _, c := range r.Claims {
		severity := levelError
		if c.Level == reports.Advisory {
			severity = levelWarning
		}
		rules = append(rules, newRule(c.ID, severity, c.Statement, c.Remedy))
	}
	return rules
}

func newRule(id string, severity level, statement, remedy string) rule {
	return rule{
		ID: id, ShortDescription: messageOf("Expected: " + statement), FullDescription: messageOf(statement),
		Help: messageOf(cmp.Or(remedy, statement)), DefaultConfiguration: configuration{severity},
	}
}

// invocationOf counts a refutation as a success of the tool, as SARIF does.
func invocationOf(o Outcome) invocation {
	ended := invocation{
		ExitCode:            o.ExitStatus,
		ExecutionSuccessful: o.Result() == reports.Passed || o.Result() == reports.Failed,
	}
	notify := func(severity level, texts ...string) {
		for _, text := range texts {
			ended.Notifications = append(ended.Notifications, notification{severity, messageOf(text)})
		}
	}
	if !ended.ExecutionSuccessful {
		notify(levelError, failureOf(o).message)
	} else if o.Report != nil {
		notify(levelNote, o.Report.Headline())
		notify(levelWarning, o.Report.Caveats()...)
	}
	if r := o.Report; r != nil && r.Target.Cluster != "" {
		notify(levelNote, fmt.Sprintf("checked on %s, Kubernetes %s", r.Target.Cluster, r.Environment.Kubernetes))
	}
	notify(levelNote, o.Notes...)
	return ended
}

// SARIF takes {0} for a placeholder, and [text](target) for a link.
var messageEscapes = strings.NewReplacer("{", "{{", "}", "}}", "](", "] (")

func messageOf(text string) message { return message{messageEscapes.Replace(plaintext.Clean(text))} }

func locationsOf(f finding) []location {
	uri := url.URL{Path: cmp.Or(f.file, noFile)}
	at := location{Physical: physicalLocation{artifactLocation{uri.String()}, region{max(1, f.line)}}}
	if f.object != "" {
		at.Logical = []logicalLocation{{FullyQualifiedName: plaintext.Clean(f.object), Kind: "resource"}}
	}
	return []location{at}
}
