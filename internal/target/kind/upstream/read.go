package upstream

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/reports"
)

const maxReasonLength = 700

// ginkgoSpec is the part of Ginkgo's report that all of its versions have.
type ginkgoSpec struct {
	ContainerHierarchyTexts           []string
	LeafNodeType, LeafNodeText, State string
	RunTime                           time.Duration
	Failure                           struct{ Message string }
}

func read(report []byte) (specs []reports.UpstreamSpec, _ error) {
	var suites []struct {
		SpecReports                []ginkgoSpec
		SpecialSuiteFailureReasons []string
	}
	if err := json.Unmarshal(report, &suites); err != nil || len(suites) != 1 {
		return nil, fmt.Errorf("reading the specs' report: %w", cmp.Or(err, errors.New("it is not of one suite")))
	}
	var problems []error
	for _, reason := range suites[0].SpecialSuiteFailureReasons { // such as a time-out between two specs
		problems = append(problems, errors.New(plaintext.Short(reason, maxReasonLength)))
	}
	for _, spec := range suites[0].SpecReports {
		name := plaintext.Line(strings.Join(append(spec.ContainerHierarchyTexts, spec.LeafNodeText), " "))
		at := slices.IndexFunc(features, func(f feature) bool { return strings.Contains(name, f.marker) })
		switch outcome, reason := spec.outcome(name); {
		case spec.LeafNodeType == "It" && at >= 0:
			specs = append(specs, reports.UpstreamSpec{
				Feature:         features[at].name,
				Name:            name,
				Outcome:         outcome,
				Reason:          reason,
				DurationSeconds: spec.RunTime.Round(time.Millisecond).Seconds(),
			})
		case outcome == reports.SpecFailed:
			problems = append(problems, fmt.Errorf("the suite's %s failed: %s", spec.LeafNodeType, reason))
		}
	}
	for _, f := range features {
		if len(problems) == 0 &&
			!slices.ContainsFunc(specs, func(s reports.UpstreamSpec) bool { return s.Feature == f.name }) {
			problems = append(problems, errors.New("no spec is about "+f.name))
		}
	}
	slices.SortFunc(specs, func(a, b reports.UpstreamSpec) int {
		return cmp.Or(cmp.Compare(a.Feature, b.Feature), cmp.Compare(a.Name, b.Name))
	})
	return specs, errors.Join(problems...)
}

func (s ginkgoSpec) outcome(name string) (reports.SpecOutcome, string) {
	reason := plaintext.Short(s.Failure.Message, maxReasonLength)
	switch {
	case s.State == "passed":
		return reports.SpecPassed, ""
	case s.State != "skipped" && s.State != "pending":
		return reports.SpecFailed, cmp.Or(reason, s.State)
	case strings.Contains(name, offByDefault):
		return reports.SpecSkipped, "this version has the feature off by default"
	default:
		return reports.SpecSkipped, cmp.Or(reason, "it was not reached")
	}
}
