package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"
	sigsyaml "sigs.k8s.io/yaml"
)

const kubeconfig = `{apiVersion: v1, kind: Config, current-context: a, contexts: [{name: a, context: {cluster: a}}], ` +
	`clusters: [{name: a, cluster: {server: "https://127.0.0.1:0"}}]}`

func TestWrongFlagsForAForeignCluster(t *testing.T) {
	u := newUser(t)
	u.write("k", kubeconfig)
	u.env = []string{"KUBECONFIG=k"}
	for line, want := range map[string]string{
		"run --context a":                               "name its file with --kubeconfig",
		"run --namespace team":                          "name its file with --kubeconfig",
		"run --kubeconfig=":                             "it is empty",
		"run --kubeconfig absent":                       "no such file",
		"run --kubeconfig k --context b":                `no context "b"; its contexts are: a`,
		"run --kubeconfig k --cluster haruspex":         "cannot go with one of your own",
		"run --kubeconfig k --upstream":                 "--upstream is for a cluster that Haruspex creates",
		"run --kubeconfig k --keep":                     "--keep",
		"run --kubeconfig k --allow everything":         "intrusive and disruptive",
		"run --kubeconfig k --under pod-kill":           "--allow disruptive",
		"run --kubeconfig k --pull-secret a":            "NAMESPACE/NAME",
		"run --kubeconfig k --registry me:hunter22@reg": "takes no user or password",
		"run --node-selector a==(":                      "--node-selector",
		"run --timeout-scale NaN":                       "from 1 to 100",
		"run --cluster-report a":                        "--kubeconfig",
		"selftest --kubeconfig k":                       "unknown flag",
		"check userns":                                  "one of -f, --from-namespace and -A",
		"check userns --from-namespace a":               "takes --kubeconfig or --cluster",
		"images push":                                   "--registry is required",
		"images push k --registry reg.invalid":          "not a whole file",
		"images save k":                                 "must be a new file",
		"manifests job --waivers k":                     "cannot be used inside a cluster",
	} {
		u.expect(2, strings.Fields(line)...).To(And(ContainSubstring(want), Not(ContainSubstring("hunter22"))), line)
	}
}

func TestTheLeastRole(t *testing.T) {
	u := newUser(t)
	u.expect(0, "rbac", "--namespace", "team", "--focus", "^pods/native").To(And(
		ContainSubstring("kind: Role\n"),
		ContainSubstring("- jobs\n"),
		Not(ContainSubstring("ClusterRole")),
		Not(ContainSubstring("secrets"))))
	u.expect(0, "rbac").NotTo(Or(
		ContainSubstring("- clusterroles\n"),
		ContainSubstring("mutatingadmissionpolicies"),
		ContainSubstring("'*'"),
	))
	u.expect(0, "rbac", "--allow", "intrusive", "--profile", "full").To(And(
		ContainSubstring("- clusterroles\n"),
		Not(ContainSubstring("'*'")),
	))
}

// The file in testdata guards the format. Never change it.
func TestAConfigFileOfVersion1Opens(t *testing.T) {
	u := newUser(t)
	text, err := os.ReadFile("testdata/config-v1.yaml")
	NewWithT(t).Expect(err).To(Succeed())
	u.write("config.yaml", string(text))
	u.expect(0, "manifests", "job", "--config", "config.yaml", "--profile", "core").To(And(
		ContainSubstring("- --allow=intrusive\n"),
		ContainSubstring("- --toleration=gpu=yes:NoSchedule\n"),
		ContainSubstring("- --toleration=spot\n"),
		ContainSubstring("- --redact=true\n"),
		ContainSubstring("- --timeout-scale=1.5\n"),
		ContainSubstring("- --runtime-class=kata\n"),
		ContainSubstring("- --profile=core\n"), Not(ContainSubstring("--kubeconfig"))))

	printed, _ := u.run("config-schema")
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(printed))
	NewWithT(t).Expect(err).To(Succeed())
	compiler := jsonschema.NewCompiler()
	NewWithT(t).Expect(compiler.AddResource("config.json", document)).To(Succeed())
	for more, outcome := range map[string]OmegaMatcher{
		"":               Succeed(),
		"colour: blue\n": HaveOccurred(),
		"each-node: 3\n": HaveOccurred(),
	} {
		var settings any
		NewWithT(t).Expect(sigsyaml.Unmarshal(append(text, more...), &settings)).To(Succeed())
		NewWithT(t).Expect(compiler.MustCompile("config.json").Validate(settings)).To(outcome)
	}
}

func TestAWrongConfigFileIsExplained(t *testing.T) {
	u := newUser(t)
	for text, want := range map[string]string{
		"version: 1\nnodeSelector: a":              `line 2: "nodeSelector" is an unknown key; it is written node-selector`,
		"version: 1\nconfig: other.yaml":           `"config" is an unknown key`,
		"redact: true":                             "has no version",
		"version: 2\nnew: 1":                       `its version is "2"`,
		"version: 1\nkubeconfig:":                  `"kubeconfig" has no value`,
		"version: 1\nprofile: core\nprofile: full": `line 3: "profile" is there twice`,
		"version: 1\nprofile: [a, b]":              "not as a list or a map",
		"version: 1\nlist-clients: 1":              "line 2: list-clients: it must be a whole number from 2 to 50",
		"version: 1\n---\nredact: true":            "one map",
		"version: 1\nkubeconfig: absent":           filepath.Join(u.dir, "absent"),
	} {
		u.write("c.yaml", text)
		u.expect(2, "run", "--config", "c.yaml").To(ContainSubstring(want))
	}
}
