package redact

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestLocalPathsAreReplaced(t *testing.T) {
	paths := NewPaths()
	for _, path := range []string{"/people/jo", "./acme/my app.yaml", "policies", "/tmp", "-", "."} {
		paths.Add(path)
	}
	paths.AddOwn("STATE_DIR", "/people/jo/.local/state/haruspex")
	paths.AddOwn("OUT", "egress/")
	for _, c := range [][2]string{
		{"open /people/jo/acme/key: denied, in /people/jo.", "open path-1: denied, in path-2."},
		{"--kubeconfig=/people/jo/.local/state/haruspex/a/kubeconfig", "--kubeconfig=STATE_DIR/a/kubeconfig"},
		{"acme/my app.yaml:3 (document 2), ./acme/my app.yaml", "path-3:3 (document 2), path-3"},
		{"policies:1 (document 1) has 2 policies", "path-4:1 (document 1) has 2 policies"},
		{"egress/default-deny is in egress/report.html", "egress/default-deny is in OUT/report.html"},
		{"unix:///people/jo/engine.sock", "unix://path-5"},
		{"/people/joe /proc/1/people/jo /tmp /tmp/a - .", "/people/joe /proc/1/people/jo /tmp /tmp/a - ."},
	} {
		NewWithT(t).Expect(paths.Known(c[0])).To(Equal(c[1]))
	}
}

func TestAMessageLosesPathsThatNobodyNamed(t *testing.T) {
	g, r := NewWithT(t), &Redactor{Paths: NewPaths()}
	plugin := os.TempDir() + "/jo/login"
	g.Expect(r.Text("exec " + plugin + ": GET /apis/apps/v1")).To(Equal("exec path-1: GET /apis/apps/v1"))
	g.Expect(r.JSON([]byte(`"/etc/shadow"`))).To(BeEquivalentTo(`"/etc/shadow"`), "in evidence that is a pod's")
}

func TestTheFileOfAnObjectIsReplacedThoughNoFlagNamesIt(t *testing.T) {
	r := Redactor{Paths: NewPaths()}
	NewWithT(t).Expect(r.JSON([]byte(`[{"object": "Pod \"a\"",
		"file": "../acme/base", "line": 3}, {"file": "/etc/hosts"}]`))).
		To(MatchJSON(`[{"object": "Pod \"a\"", "file": "path-1", "line": 3}, {"file": "/etc/hosts"}]`))
}

func TestAPathThatIsOneWordIsReplacedWhereAMessageListsIt(t *testing.T) {
	g, paths := NewWithT(t), NewPaths()
	paths.Add("shop")
	paths.AddFlag("values")
	for _, message := range []string{
		"2 objects from shop", "hidden: a, shop and 3 more", "there is no object in shop, b", "shop: it is too large",
		"--values: shop is empty",
	} {
		g.Expect(paths.Message(message)).To(Equal(strings.Replace(message, "shop", "path-1", 1)))
	}
	g.Expect(paths.Message("no labels in shop")).To(Equal("no labels in shop"))
	g.Expect(paths.Known("namespace: shop")).To(Equal("namespace: shop"))
}
