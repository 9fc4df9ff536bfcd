package catalog

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

func registerProfiles(t *testing.T) {
	t.Helper()
	register(t, validClaim("b/chaos", Chaos), validClaim("b/core", Core), validClaim("a/full", Full),
		validClaim("a/core", Core), validClaim("c/check", Check))
}

func TestASelectionGivesClaimsInOrder(t *testing.T) {
	g := NewWithT(t)
	registerProfiles(t)
	for want, selection := range map[string]Selection{
		"a/core a/full b/chaos b/core": {},
		"a/core b/core":                {Profile: Core, Focus: []string{""}, Skip: []string{""}},
		"a/core a/full b/core":         {Profile: Full},
		"b/chaos":                      {Profile: Chaos},
		"a/full b/chaos":               {Profile: Core, Focus: []string{"chaos", "full"}},
		"b/core":                       {Skip: []string{"^a/", "chaos"}},
		"a/core b/chaos":               {Shard: "1/2"},
		"a/full b/core":                {Shard: "2/2"},
	} {
		chosen, err := selection.Claims()
		g.Expect(err).To(Succeed())
		var ids []string
		for _, c := range chosen {
			ids = append(ids, c.ID)
		}
		g.Expect(strings.Join(ids, " ")).To(Equal(want))
	}
}

func TestAMistakenSelectionIsAnError(t *testing.T) {
	registerProfiles(t)
	for problem, selection := range map[string]Selection{
		`--profile is "check"`:     {Profile: Check},
		"--focus: ":                {Focus: []string{"("}},
		"--skip: ":                 {Skip: []string{"("}},
		`"typo" matches no claim`:  {Focus: []string{"core", "typo"}},
		`"check" matches no claim`: {Focus: []string{"check"}},
		"leaves no claim":          {Skip: []string{"."}},
		`--shard is "0/2"`:         {Shard: "0/2"},
		`--shard is "3/2"`:         {Shard: "3/2"},
		`--shard is "1"`:           {Shard: "1"},
		"leave a shard empty":      {Shard: "1/5"},
	} {
		NewWithT(t).Expect(selection.Claims()).Error().To(MatchError(ContainSubstring(problem)))
	}
}

func TestAShardNamesTheClaimsThatItLeavesToOthers(t *testing.T) {
	g, selection := NewWithT(t), Selection{Profile: Full, Shard: "2/2"}
	registerProfiles(t)
	own, err := selection.Claims()
	g.Expect(err).To(Succeed())
	g.Expect(selection.ShardOf(own)).To(Equal(&reports.Shard{Part: "2/2", Others: []string{"a/core", "b/core"}}))
	g.Expect(Selection{}.ShardOf(own)).To(BeNil())
}
