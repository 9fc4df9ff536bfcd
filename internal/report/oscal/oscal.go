// Package oscal writes a report as OSCAL assessment results.
//
// OSCAL's findings are either satisfied or not-satisfied, and only an assessor can say the first.
// So supporting evidence is an observation, and only contrary evidence is a finding.
package oscal

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/haruspex/haruspex/internal/report/control"
	"github.com/haruspex/haruspex/internal/report/standing"
	"github.com/haruspex/haruspex/reports"
)

const (
	oscalVersion = "1.1.3"
	namespace    = "https://github.com/haruspex/haruspex/ns/oscal"
)

type builder struct {
	*reports.Verified
	// space makes ids that are the same for the same input, and differ for any other.
	space uuid.UUID
}

// Of converts a report. The same report, trusted root and mapping give the same document.
func Of(verified *reports.Verified, frameworks []control.Framework) Document {
	report := verified.Report
	assessments := control.Assess(frameworks, report.Standings())
	input := fmt.Append(nil, verified.Content[reports.BundleFile], assessments, verified.NotJudged, verified.When())
	b := builder{Verified: verified, space: uuid.NewSHA1(uuid.NameSpaceURL, input)}
	return Document{assessmentResults{
		UUID: b.id("document"),
		Metadata: metadata{
			Title:        "Haruspex: evidence from " + markdown(cmp.Or(report.Target.Cluster, "no cluster")),
			LastModified: report.FinishedAt.UTC(),
			Version:      report.StartedAt.UTC().Format("20060102-150405"),
			OSCALVersion: oscalVersion,
			Remarks:      control.Disclaimer + " This document is not signed. The report that it was made from is.",
		},
		ImportAP:   link{Href: "#" + b.id("plan")},
		Results:    []result{b.result(assessments)},
		BackMatter: backMatter{b.resources()},
	}}
}

func (b builder) id(name ...string) string {
	return uuid.NewSHA1(b.space, []byte(strings.Join(name, "\n"))).String()
}

func (b builder) result(assessments []control.Assessment) result {
	report := b.Report
	description := slices.Concat(
		[]string{report.Headline() + "."}, report.Caveats(), []string{"Signer: " + b.Who(), "Time: " + b.When()})
	r := result{
		UUID:        b.id("result"),
		Title:       "Haruspex: " + markdown(string(report.Result)),
		Description: paragraphs(description...),
		Start:       report.StartedAt.UTC(),
		End:         report.FinishedAt.UTC(),
		Props: props(
			prop("result", string(report.Result)),
			prop("haruspex-version", report.Tool.Version),
			prop("signing-key", b.Fingerprint()),
			prop("certificate-identity", b.Identity),
			prop("certificate-oidc-issuer", b.Issuer),
			prop("trusted-time", b.trustedTime()),
			prop("sabotage", report.Sabotage),
		),
		Links: []link{
			{Href: "#" + b.id("file", reports.ReportFile), Rel: "reference"},
			{Href: "#" + b.id("file", reports.BundleFile), Rel: "reference"},
		},
		LocalDefinitions: localDefinitions{[]inventoryItem{b.cluster()}},
	}
	for _, a := range assessments {
		r.ReviewedControls.Selections = append(r.ReviewedControls.Selections, selectionOf(a))
		for _, c := range a.Results {
			r.Observations = append(r.Observations, b.controlObservation(a.Framework, c))
			if c.Evidence == control.Contrary {
				r.Findings = append(r.Findings, b.finding(a.Framework, c))
			}
		}
	}
	for _, c := range report.Claims {
		r.Observations = append(r.Observations, b.claimObservation(c))
	}
	return r
}

func (b builder) trustedTime() string {
	if b.Time.IsZero() {
		return ""
	}
	return b.Time.UTC().Format(time.RFC3339)
}

func (b builder) cluster() inventoryItem {
	target := b.Report.Target
	return inventoryItem{
		UUID:        b.id("cluster"),
		Description: paragraphs("Cluster: " + cmp.Or(target.Cluster, "none was reached")),
		Props: props(
			prop("cluster", target.Cluster),
			prop("kube-system-uid", target.KubeSystemUID),
			prop("kubernetes-version", b.Report.Environment.Kubernetes),
		),
	}
}

func selectionOf(a control.Assessment) selection {
	s := selection{
		Description: paragraphs("Framework: "+a.Title, "Mapping: "+a.Source, "Controls: "+a.Tally()),
		Props:       props(prop("framework", a.ID), prop("mapping-source", a.Source)),
	}
	for _, c := range a.Controls {
		s.Controls = append(s.Controls, selectedControl{a.Token(c)})
	}
	return s
}

func (b builder) observation(name ...string) observation {
	return observation{
		UUID:      b.id(name...),
		Methods:   []string{"TEST"},
		Subjects:  []subject{{UUID: b.id("cluster"), Type: "inventory-item"}},
		Collected: b.Report.FinishedAt.UTC(),
	}
}

func controlProps(f control.Framework, c control.Result) []property {
	return props(
		prop("framework", f.ID),
		prop("control-id", f.Token(c.Control)),
		prop("evidence", string(c.Evidence)),
		prop("mapping-source", f.Source),
	)
}

func controlTitle(f control.Framework, c control.Result) string {
	return markdown(fmt.Sprintf("%s %s: %s", f.Title, c.ID, c.Evidence))
}

func (b builder) controlObservation(f control.Framework, c control.Result) observation {
	o := b.observation("control", f.ID, c.ID)
	o.Title, o.Props, o.Types = controlTitle(f, c), controlProps(f, c), []string{"control-objective"}
	o.Description = paragraphs("Summary: "+c.Summary, "Verdicts: "+c.Note(), labelled("Claims can show", c.Shows))
	for _, s := range c.Standings {
		o.Evidence = append(o.Evidence, b.evidence(s))
	}
	return o
}

func (b builder) evidence(s standing.Standing) relevantEvidence {
	e := relevantEvidence{
		Description: paragraphs("Claim " + s.ID + ": " + s.String()),
		Props:       claimProps(s),
	}
	if file := reports.EvidencePath(s.ID); s.HasVerdict() && b.Content[file] != nil {
		e.Href = "#" + b.id("file", file)
	}
	return e
}

// claimProps has the verdict only with its qualifiers, so that no program takes an emulated proof for a real one.
func claimProps(s standing.Standing) []property {
	return props(prop("claim", s.ID), prop("verdict", s.String()))
}

func (b builder) claimObservation(c reports.Claim) observation {
	s, o := b.Report.StandingOf(c), b.observation("claim", c.ID)
	o.Title = markdown(c.ID + ": " + s.String())
	o.Description = paragraphs("Statement: "+c.Statement, labelled("Seen", c.Reason),
		labelled("Nodes", c.NodeTally()), labelled("Objects", c.Objects.Tally()))
	o.Props = append(claimProps(s), props(
		prop("revision", strconv.Itoa(c.Revision)), prop("level", string(c.Level)), prop("fidelity", string(c.Fidelity)),
	)...)
	o.Remarks = paragraphs(labelled("Remedy", c.NextStep()))
	if c.Evidence != "" {
		o.Evidence = []relevantEvidence{b.evidence(s)}
	}
	return o
}

func (b builder) finding(f control.Framework, c control.Result) finding {
	found := finding{
		UUID:         b.id("finding", f.ID, c.ID),
		Title:        controlTitle(f, c),
		Description:  paragraphs("Verdicts: " + c.Note()),
		Props:        controlProps(f, c),
		Target:       target{Type: "statement-id", ID: f.Token(c.Control) + "_smt", Status: status{"not-satisfied", "fail"}},
		Observations: []relatedObservation{{b.id("control", f.ID, c.ID)}},
	}
	for _, s := range c.Standings {
		if s.Kind == standing.Bad {
			found.Observations = append(found.Observations, relatedObservation{b.id("claim", s.ID)})
		}
	}
	return found
}

func (b builder) resources() []resource {
	resources := []resource{{
		UUID:        b.id("plan"),
		Title:       "Assessment plan",
		Description: "There is no OSCAL assessment plan. The signed report gives the method of each claim.",
	}, b.file(reports.ReportFile), b.file(reports.BundleFile)}
	for _, c := range b.Report.Claims {
		if c.Evidence != "" {
			resources = append(resources, b.file(c.Evidence))
		}
	}
	return resources
}

// file links to a path within the report's folder.
func (b builder) file(name string) resource {
	return resource{UUID: b.id("file", name), Title: markdown(name), Links: []resourceLink{{
		Href:      (&url.URL{Path: name}).String(),
		MediaType: "application/json",
		Hashes:    []hash{{Algorithm: "SHA-256", Value: fmt.Sprintf("%x", sha256.Sum256(b.Content[name]))}},
	}}}
}
