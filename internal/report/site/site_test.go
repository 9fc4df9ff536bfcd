package site

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/xml"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

func knowsNone(reports.Claim, []byte) (reports.Claim, error) {
	return reports.Claim{}, reports.ErrUnknownClaim
}

// nights signs one report a day. Each is "CLUSTER ID=VERDICT...".
// The cluster "!" is sabotaged, and "-NAME" was never reached.
// The verdict "elsewhere" is a claim left to another shard. A word such as NAME=add-on describes the set-up.
func nights(t *testing.T, runs ...string) (dirs []string, keys reports.Keys) {
	t.Helper()
	for day, line := range runs {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		words, files := strings.Fields(line), reports.Files{}
		r := &reports.Report{StartedAt: time.Date(2026, 1, 1+day, 0, 0, 0, 0, time.UTC)}
		if r.Requested = throwawayName.ReplaceAllString(strings.TrimPrefix(words[0], "-"), ""); words[0][0] != '-' {
			r.Target.Cluster, r.Environment.Kubernetes = words[0], "v1.36.3"
			if words[0] == "!" {
				r.Sabotage = "demo"
			}
		}
		for _, word := range words[1:] {
			id, verdict, _ := strings.Cut(word, "=")
			c := reports.Claim{
				ID:       id,
				Revision: 1,
				Level:    reports.Required,
				Fidelity: reports.Real,
				Verdict:  reports.Verdict(verdict),
				Evidence: reports.EvidencePath(id),
			}
			switch verdict {
			case "elsewhere":
				r.Shard = &reports.Shard{Part: "1/2", Others: []string{id}}
				r.Target.NotSelected = append(r.Target.NotSelected, id)
				continue
			case "emulated":
				c.Verdict, c.Fidelity = reports.Proven, reports.Emulated
			case "present", "absent":
				c.Level, c.Hazard, c.Verdict = reports.Advisory, true, reports.Refuted
				if verdict == "present" {
					c.Verdict = reports.Proven
				}
			case "left-out":
				r.Target.NotSelected = append(r.Target.NotSelected, id)
				continue
			case "add-on":
				r.Environment.AddOns = append(r.Environment.AddOns, reports.Component{Name: id, Version: line})
				continue
			case "adjustment":
				r.Environment.Adjustments = append(r.Environment.Adjustments, reports.Adjustment{Name: id})
				continue
			case "kernel":
				r.Environment.Nodes = append(r.Environment.Nodes, reports.Node{Kernel: id})
				continue
			case "flag":
				r.SetUp = append(r.SetUp, id)
				continue
			case "requested":
				r.Requested += id
				continue
			case "skipped":
				c.Skip = &reports.Skip{Kind: reports.NotApplicable}
			}
			r.Claims, files[c.Evidence] = append(r.Claims, c), []byte("{}")
		}
		dirs, keys = append(dirs, t.TempDir()), append(keys, &key.PublicKey)
		NewWithT(t).Expect([]error{err, reports.Write(dirs[day], r, files, key)}).To(HaveEach(Succeed()))
	}
	return dirs, keys
}

func TestTheBadgeGoesByEachClaimsLatestVerdict(t *testing.T) {
	for runs, want := range map[string]reports.Result{
		"one a/a=refuted; one a/a=proven":                             reports.Passed,
		"one a/a=proven; one a/a=refuted":                             reports.Failed,
		"one a/a=refuted; one a/b=proven":                             reports.Failed,
		"one a/a=refuted; two a/a=proven":                             reports.Failed,
		"haruspex-0123abcd a/a=refuted; haruspex-4567abcd a/a=proven": reports.Passed,
		"one a/a=proven; -one a/a=inconclusive":                       reports.Incomplete,
		"-one a/a=inconclusive; one a/a=proven":                       reports.Passed,
		"one a/a=proven; ! a/a=refuted":                               reports.Passed,
		"-two a/a=inconclusive; one a/a=proven":                       reports.Incomplete,
		"one a/a=refuted; one a/a=skipped a/b=proven":                 reports.Failed,
		"one a/a=refuted; one a/a=emulated":                           reports.Failed,
		"one a/a=refuted; one a/a=proven; one a/a=emulated":           reports.Passed,
		"one a/a=proven a/b=elsewhere":                                reports.Incomplete,
		"one a/b=proven; one a/a=proven a/b=elsewhere":                reports.Incomplete,
		"one a/a=proven a/b=elsewhere; one a/b=proven":                reports.Passed,
		"! a/a=proven": reports.Incomplete,
	} {
		dirs, keys := nights(t, strings.Split(runs, ";")...)
		out := t.TempDir()
		NewWithT(t).Expect(Publish(t.Context(), dirs, keys, knowsNone, out)).To(Equal(Published{len(dirs), want}), runs)
		NewWithT(t).Expect(os.ReadFile(filepath.Join(out, badgeFile))).To(ContainSubstring(">"+string(want)), runs)
	}
}

func TestEveryLinkLeadsSomewhereAndEveryCopyVerifies(t *testing.T) {
	g, out := NewWithT(t), filepath.Join(t.TempDir(), "site")
	dirs, keys := nights(t, "../<script>& a/a=proven", "two a/a=refuted a/b=inconclusive")
	g.Expect(Publish(t.Context(), append(dirs, dirs[0]), keys, knowsNone, out)).To(HaveField("Reports", 2))
	index, err := os.ReadFile(filepath.Join(out, IndexFile))
	g.Expect(string(index), err).To(And(
		ContainSubstring("../&lt;script&gt;&amp; 1.36"),
		ContainSubstring("not tested"),
		ContainSubstring("could not be checked against their evidence"),
	))
	links := regexp.MustCompile(`<a href="([^"#]+)`).FindAllStringSubmatch(string(index), -1)
	g.Expect(len(links)).To(BeNumerically(">", 10))
	for _, link := range links {
		content, err := os.ReadFile(filepath.Join(out, link[1]))
		if g.Expect(err).To(Succeed()); strings.HasSuffix(link[1], ".svg") {
			g.Expect(xml.Unmarshal(content, new(struct{}))).To(Succeed())
		}
	}
	copies, err := reports.Find(out)
	g.Expect(err).To(Succeed())
	g.Expect(Publish(t.Context(), copies, keys, knowsNone, t.TempDir())).To(Equal(Published{2, reports.Failed}))
}

func TestOneForgeryAndNothingIsWritten(t *testing.T) {
	g, out := NewWithT(t), filepath.Join(t.TempDir(), "site")
	dirs, keys := nights(t, "one a/a=proven", "one a/a=proven", "one a/a=proven")
	_, err := Publish(t.Context(), dirs, keys[:2], knowsNone, out)
	g.Expect(err).To(MatchError(And(HavePrefix(dirs[2]), ContainSubstring("none of the 2 keys"))))
	g.Expect(out).NotTo(BeAnExistingFile())
	_, err = Publish(t.Context(), dirs, keys, knowsNone, dirs[0])
	g.Expect(err).To(MatchError(ContainSubstring("is not empty")))
}

// publishNights returns a file of the site that those nights give.
func publishNights(t *testing.T, runs, file string) string {
	t.Helper()
	dirs, keys := nights(t, strings.Split(runs, ";")...)
	out := t.TempDir()
	NewWithT(t).Expect(Publish(t.Context(), dirs, keys, knowsNone, out)).Error().To(Succeed())
	content, err := os.ReadFile(filepath.Join(out, file))
	NewWithT(t).Expect(err).To(Succeed())
	return string(content)
}

func TestOnlyTheSameSetUpTakesBackARefutation(t *testing.T) {
	for runs, want := range map[string]string{
		"one a/a=refuted x=add-on; one a/a=proven y=add-on":                          "failed",
		"one a/a=refuted x=add-on; one a/a=proven a/b=proven y=add-on":               "failed",
		"one a/a=refuted; one a/a=proven x=adjustment":                               "failed",
		"one a/a=refuted; one a/a=proven --gpu=flag":                                 "failed",
		"one a/a=refuted; one a/a=proven --kind-config=requested":                    "failed",
		"one a/a=refuted 5.15.1=kernel; one a/a=proven 6.8.0=kernel":                 "failed",
		"one a/a=refuted 6.8.0=kernel; one a/a=proven 6.8.1=kernel":                  "passed",
		"one a/a=refuted x=add-on; one a/a=proven x=add-on":                          "passed",
		"one a/a=refuted a/b=proven x=add-on y=add-on; one a/a=proven x=add-on":      "passed",
		"one a/a=refuted x=add-on; one a/a=proven x=add-on; one a/a=proven y=add-on": "passed",
	} {
		NewWithT(t).Expect(publishNights(t, runs, badgeFile)).To(ContainSubstring(">"+want+"<"), runs)
	}
}

func TestTheBadgeSaysWhatWasLeftOut(t *testing.T) {
	for runs, want := range map[string]string{
		"one a/a=emulated a/b=left-out a/c=left-out":                "passed, 1 of 3 claims selected, 2 left out, 1 emulated",
		"one a/a=proven a/b=elsewhere; one a/b=proven a/a=left-out": "passed",
		"one a/a=proven a/b=proven; two a/a=proven a/b=left-out":    "passed, 1 of 2 claims selected, 1 left out",
		"one a/a=proven a/b=skipped":                                "passed, 1 skipped",
	} {
		NewWithT(t).Expect(publishNights(t, runs, badgeFile)).To(ContainSubstring(">"+want+"<"), runs)
	}
}

func TestTheIndexShowsHazardsAsFindings(t *testing.T) {
	index := publishNights(t, "one a/a=present a/b=present; one a/b=absent", IndexFile)
	NewWithT(t).Expect(index).To(And(
		MatchRegexp(`#a/a"><span class="verdict hazard present"`), MatchRegexp(`#a/b"><span class="verdict hazard absent"`),
		Not(MatchRegexp(`class="verdict (proven|refuted)`))))
}

func TestASiteIsNotWrittenInsideAReport(t *testing.T) {
	g, links := NewWithT(t), t.TempDir()
	dirs, keys := nights(t, "one a/a=proven", "two a/a=proven")
	g.Expect(os.Symlink(filepath.Join(dirs[0], "evidence", "a"), filepath.Join(links, "deep"))).To(Succeed())
	g.Expect(os.Symlink(filepath.Join(dirs[0], "site"), filepath.Join(links, "dangling"))).To(Succeed())
	for _, out := range []string{dirs[0] + "/site", dirs[0] + "/evidence/b/c/", dirs[1] + "/site", links + "/deep/b/c"} {
		g.Expect(Publish(t.Context(), dirs[:1], keys, knowsNone, out)).Error().To(
			MatchError(ContainSubstring("is inside the report")), out)
	}
	g.Expect(Publish(t.Context(), dirs[:1], keys, knowsNone, links+"/dangling")).Error().To(HaveOccurred())
	g.Expect(Publish(t.Context(), dirs, keys, knowsNone, links+"/site")).To(Equal(Published{2, reports.Passed}))
}
