package reports

import (
	"encoding/xml"
	"fmt"
	"path"
	"strings"
	"time"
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
func renderJUnit(r *Report) ([]byte, error) {
	suite := junitSuite{
		Name:      "haruspex",
		Time:      seconds(r.FinishedAt.Sub(r.StartedAt).Seconds()),
		Timestamp: r.StartedAt.UTC().Format(time.RFC3339),
	}
	for _, claim := range r.Claims {
		suite.add(r.junitCase(claim))
	}
	if r.Result != Passed && suite.Failures+suite.Errors == 0 {
		message := &junitMessage{Message: string(r.Result), Text: strings.Join(append(r.Caveats(), r.Tally()), "\n")}
		suite.add(junitCase{Name: "run", Class: "haruspex", Time: seconds(0), Error: message})
	}
	body, err := xml.MarshalIndent(junitSuites{Suite: suite}, "", "  ")
	return []byte(xml.Header + string(body) + "\n"), err
}

func (r *Report) junitCase(c Claim) junitCase {
	test := junitCase{Name: c.testName(), Class: path.Dir(c.ID), Time: seconds(c.DurationSeconds), Output: c.Statement}
	message := &junitMessage{
		Message: strings.Join(append(c.Qualifiers(), string(c.Verdict)), " ") + ": " + c.Reason,
		Text:    strings.Join(c.Events, "\n"),
	}
	switch {
	case c.Verdict == Proven:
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
