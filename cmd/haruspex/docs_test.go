package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

var update = flag.Bool("update", false, "write the generated docs")

type listed struct {
	reports.Claim
	Profile          string
	Needs, Sabotages []string
}

func (u *user) claims(args ...string) (claims []listed) {
	u.t.Helper()
	output, _ := u.run(append([]string{"list", "-o", "json"}, args...)...)
	NewWithT(u.t).Expect(json.Unmarshal([]byte(output), &claims)).To(Succeed(), output)
	return claims
}

func (u *user) catalogue() (page string) {
	plain, suite := strings.NewReplacer("*", `\*`, "<", `\<`, "_", `\_`).Replace, ""
	for _, c := range u.claims() {
		if path.Dir(c.ID) != suite {
			suite = path.Dir(c.ID)
			page += "\n## " + suite + "\n"
		}
		page += fmt.Sprintf("\n### %s\n\n%s *(%s)*\n\n",
			c.ID, plain(c.Statement), strings.Join(append([]string{c.Profile}, c.Qualifiers()...), ", "))
		for _, item := range [][2]string{
			{"Trial", c.Method.Trial},
			{"Control", c.Method.Control},
			{"Remedy", c.Remedy},
			{"Sabotages", strings.Join(c.Sabotages, ", ")},
		} {
			if item[1] != "" {
				page += "- " + item[0] + ": " + plain(item[1]) + "\n"
			}
		}
	}
	return page
}

var subcommand = regexp.MustCompile(`(?m)^  (\S+) `)

func (u *user) reference(words ...string) string {
	help, _ := u.run(append(words, "--help")...)
	page := fmt.Sprintf("\n## %s\n\n```text\n%s```\n", strings.Join(append([]string{"haruspex"}, words...), " "), help)
	_, below, _ := strings.Cut(help, "Available Commands:\n")
	below, _, _ = strings.Cut(below, "\n\n")
	for _, match := range subcommand.FindAllStringSubmatch(below, -1) {
		if match[1] != "help" && match[1] != "completion" {
			page += u.reference(append(words, match[1])...)
		}
	}
	return page
}

func TestGeneratedDocsAreFresh(t *testing.T) {
	const note = "\n\n`make docs` writes this page from the code.\n"
	u := newUser(t)
	schema, _ := u.run("config-schema")
	scenarioSchema, _ := u.run("config-schema", "--scenario")
	for name, want := range map[string]string{
		"scenario.schema.json": scenarioSchema,
		"config.schema.json":   schema,
		"catalogue.md":         "# Claim catalogue" + note + u.catalogue(),
		"reference.md":         "# Command reference" + note + u.reference(),
	} {
		if name = "../../docs/" + name; *update {
			NewWithT(t).Expect(os.WriteFile(name, []byte(want), 0o644)).To(Succeed())
		}
		if stored, _ := os.ReadFile(name); string(stored) != want {
			t.Errorf("%s is stale; run make docs", name)
		}
	}
}
