package reports

import (
	"bytes"
	"crypto/ecdsa"
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/haruspex/haruspex/internal/report/signing"
)

const hostile = "a | b <script>alert(1)</script> [x](https://example.com) `c` @all \x1b[2J ]]> \x00\nnext"

// sample sets every field, so that the schema is checked against all of them.
func sample() (*Report, Files) {
	entry := func(id string, level Level, verdict Verdict) Claim {
		return Claim{
			ID:        id,
			Revision:  1,
			Statement: "It holds.",
			Level:     level,
			Verdict:   verdict,
			Fidelity:  Real,
			Reason:    "seen",
			Evidence:  EvidencePath(id),
		}
	}
	refuted, skip := entry("demo/limit", Advisory, Refuted), entry("demo/absent", Required, Skipped)
	refuted.Reason = hostile
	refuted.Expected = "more"
	refuted.Remedy = "fix it"
	refuted.Events = []string{hostile}
	refuted.CleanupError = "stuck"
	skip.Evidence, skip.Skip = "", &Skip{Kind: NotApplicable, Need: "gpu", Supply: "add one"}
	started := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	return &Report{
			Tool: Tool{Version: "v0.0.1", Commit: "abc"}, Command: []string{"haruspex", "run"}, Seed: 7,
			StartedAt: started, FinishedAt: started.Add(time.Minute),
			Target: Target{
				Cluster:       "demo",
				KubeSystemUID: "uid",
				Identity:      "admin",
				NodesProbed:   []string{"worker"},
				NotSelected:   []string{"demo/other"},
			},
			Environment: Environment{
				Kubernetes: "v1.36.3", Engine: "podman 4.3.1", CgroupMode: "v2", Nodes: []Node{{Name: "worker"}},
				Images: []Image{{
					Name:       "node",
					Source:     Built,
					Digest:     "sha256:" + digest(nil),
					Components: []Component{{Name: "etcd", Version: "v3", Note: "whole"}},
				}},
				Adjustments: []Adjustment{{Name: "one", Reason: "why", Change: "what"}},
			},
			Phases: []Phase{{Name: "claims", DurationSeconds: 1.5}},
			Claims: []Claim{entry("demo/holds", Required, Proven), refuted, skip},
		}, Files{
			EvidencePath("demo/holds"): []byte(Proven),
			EvidencePath("demo/limit"): []byte(Refuted),
		}
}

func newKey(tb testing.TB) *ecdsa.PrivateKey {
	tb.Helper()
	dir := tb.TempDir()
	key, err := signing.GenerateKeyPair(filepath.Join(dir, "key"), filepath.Join(dir, "pub"))
	NewWithT(tb).Expect(err).To(Succeed())
	return key
}

// written returns the folder of the sample report, changed by edit before it is signed.
func written(tb testing.TB, key *ecdsa.PrivateKey, edit func(*Report, Files)) string {
	tb.Helper()
	report, evidence := sample()
	if edit != nil {
		edit(report, evidence)
	}
	dir := tb.TempDir()
	NewWithT(tb).Expect(Write(dir, report, evidence, key)).To(Succeed())
	return dir
}

func readFile(tb testing.TB, dir, name string) []byte {
	tb.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	NewWithT(tb).Expect(err).To(Succeed())
	return content
}

func validate(t *testing.T, schemaText string, report []byte) error {
	t.Helper()
	g := NewWithT(t)
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(schemaText))
	g.Expect(err).To(Succeed())
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	g.Expect(compiler.AddResource("report.schema.json", document)).To(Succeed())
	compiled, err := compiler.Compile("report.schema.json")
	g.Expect(err).To(Succeed())
	instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(report))
	g.Expect(err).To(Succeed())
	return compiled.Validate(instance)
}

func TestSchemaDescribesEveryField(t *testing.T) {
	g := NewWithT(t)
	closed := strings.ReplaceAll(Schema, `"type": "object",`, `"type": "object", "additionalProperties": false,`)
	report := readFile(t, written(t, newKey(t), func(r *Report, _ Files) {
		r.SetupError = "failed"
		r.CleanupError = "left"
		r.Sabotage = "demo"
		r.Requested = "--cluster demo"
		r.Shard = &Shard{"1/2", []string{"demo/other"}}
		r.Waivers, r.Claims[0].Method = []Waiver{{Claim: "demo/limit", Expires: "2030-01-01"}}, &Method{}
		r.SetUp, r.WholeProfile, r.Claims[1].Hazard = []string{"--gpu=hami"}, "core", true
		r.Upstream = &Upstream{
			Version: "v1.36.3",
			Error:   "some",
			Images:  r.Environment.Images,
			Specs:   []UpstreamSpec{{Outcome: SpecFailed, Reason: "why"}},
		}
	}), ReportFile)
	g.Expect(validate(t, closed, report)).To(Succeed())
	for original, wrong := range map[string]string{
		`"verdict": "proven"`:                    `"verdict": "passed"`,
		`"evidence": "evidence/demo/holds.json"`: `"remedy": ""`,
		`"seed"`:                                 `"salt"`,
	} {
		g.Expect(validate(t, Schema, bytes.Replace(report, []byte(original), []byte(wrong), 1))).NotTo(Succeed(), wrong)
	}
}

func TestTextFromAClusterStaysText(t *testing.T) {
	g := NewWithT(t)
	dir := written(t, newKey(t), nil)
	g.Expect(string(readFile(t, dir, SummaryFile))).To(ContainSubstring(
		"- Seen: a \\| b \\<script\\>alert(1)\\</script\\> \\[x\\](https\\://example.com) \\`c\\` \\@all \\\\x1b\\[2J " +
			"\\]\\]\\> \\\\x00 next\n"))
	var junit junitSuites
	g.Expect(xml.Unmarshal(readFile(t, dir, JUnitFile), &junit)).To(Succeed())
	g.Expect(junit.Suite.Cases[1].Skipped.Text).To(HavePrefix("a | b <script>alert(1)</script>"))
}

func TestCaveatsShowWithTheResult(t *testing.T) {
	dir := written(t, newKey(t), func(r *Report, _ Files) {
		r.AllowSkips, r.Signer.MadeForThisRun, r.Interrupted = true, true, true
	})
	NewWithT(t).Expect(string(readFile(t, dir, SummaryFile))).To(And(
		HavePrefix("# Haruspex: incomplete\n"),
		ContainSubstring("--allow-skips"),
		ContainSubstring("made on the spot"),
		ContainSubstring("interrupted"),
		ContainSubstring("The clean-up of demo/limit failed: stuck")))
}

func TestUpstreamSpecsShowAndDecideNothing(t *testing.T) {
	with := func(verdict Verdict, outcome SpecOutcome) string {
		return written(t, newKey(t), func(r *Report, _ Files) {
			r.Claims[0].Verdict = verdict
			r.Upstream = &Upstream{Specs: []UpstreamSpec{{Name: "a spec", Outcome: outcome, Reason: hostile}}}
		})
	}
	g, failed := NewWithT(t), with(Proven, SpecFailed)
	g.Expect(string(readFile(t, failed, SummaryFile))).To(HavePrefix("# Haruspex: passed\n"))
	for _, page := range []string{SummaryFile, HTMLFile} {
		g.Expect(string(readFile(t, failed, page))).To(And(
			ContainSubstring("specs failed (0 passed, 1 failed)"),
			ContainSubstring("a spec"),
			Not(ContainSubstring("<script>alert")),
		))
	}
	g.Expect(string(readFile(t, with(Inconclusive, SpecPassed), SummaryFile))).To(HavePrefix("# Haruspex: incomplete\n"))
}

func TestNoRenderedFileHasATextDirectionOverride(t *testing.T) {
	const turned = "a\u202eb"
	dir := written(t, newKey(t), func(r *Report, _ Files) {
		c := &r.Claims[1]
		c.Statement, c.Reason, c.Remedy, c.Events, r.SetupError = turned, turned, turned, []string{turned}, turned
		r.Waivers = []Waiver{{Claim: c.ID, Reason: turned, Owner: turned, Expires: "2030-01-01"}}
	})
	for _, name := range []string{JUnitFile, SummaryFile, HTMLFile, ReportFile} {
		NewWithT(t).Expect(string(readFile(t, dir, name))).To(
			And(ContainSubstring(`\u202e`), Not(ContainSubstring("\u202e"))), name)
	}
}
