package reports

import (
	"encoding/xml"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/haruspex/haruspex/internal/text/plaintext"
)

type junitSuites struct {
	XMLName xml.Name   `xml:"testsuites"`
	Suite   junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name      string      `xml:"name,attr"`
	Tests     int         `xml:"tests,attr"`
	Failures  int         `xml:"failures,attr"`
	Errors    int         `xml:"errors,attr"`
	Skipped   int         `xml:"skipped,attr"`
	Time      string      `xml:"time,attr"`
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
	Output    string      `xml:"system-out"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// renderJUnit is red exactly when the run did not pass, and green only for what was proven.
// A finding about a hazard is neither, so it shows as skipped.
func renderJUnit(r *Report) ([]byte, error) {
	lines := append([]string{string(r.Result) + ": " + r.Headline()}, r.Caveats()...)
	suite := junitSuite{
		Name:      "haruspex",
		Time:      seconds(r.FinishedAt.Sub(r.StartedAt).Seconds()),
		Timestamp: r.StartedAt.UTC().Format(time.RFC3339),
		Output:    plaintext.Clean(strings.Join(lines, "\n")),
	}
	for _, claim := range r.Claims {
		suite.add(r.junitCase(claim))
	}
	if r.Result != Passed && suite.Failures+suite.Errors == 0 {
		message := &junitMessage{Message: string(r.Result), Text: suite.Output}
		suite.add(junitCase{Name: "run", Class: "haruspex", Time: seconds(0), Error: message})
	}
	body, err := xml.MarshalIndent(junitSuites{Suite: suite}, "", "  ")
	return []byte(xml.Header + string(body) + "\n"), err
}

func (r *Report) junitCase(c Claim) junitCase {
	test := junitCase{
		Name: c.testName(), Class: path.Dir(c.ID), Time: seconds(c.DurationSeconds), Output: plaintext.Clean(c.Statement),
	}
	details := slices.Clone(c.Events)
	if c.Cause != "" {
		details = slices.Insert(details, 0, "Likely cause: "+c.Cause)
	}
	for _, result := range c.Objects.NotPassed() {
		details = append(details, fmt.Sprintf("%s: %s", result.Outcome, result))
	}
	if advice := c.Advice(); advice != "" {
		details = append(details, "Remedy: "+advice)
	}
	message := &junitMessage{
		Message: plaintext.Clean(strings.Join(append(c.Qualifiers(), string(c.Outcome())), " ") + ": " + c.Reason),
		Text:    plaintext.Clean(strings.Join(details, "\n")),
	}
	switch {
	case c.Outcome() == Outcome(Proven):
	case r.ResultOf(c) == Passed:
		test.Skipped = message
	case c.Verdict == Refuted:
		test.Failure = message
	default:
		test.Error = message
	}
	return test
}

func (s *junitSuite) add(test junitCase) {
	s.Cases = append(s.Cases, test)
	s.Tests++
	switch {
	case test.Failure != nil:
		s.Failures++
	case test.Error != nil:
		s.Errors++
	case test.Skipped != nil:
		s.Skipped++
	}
}

func seconds(value float64) string { return fmt.Sprintf("%.3f", value) }
