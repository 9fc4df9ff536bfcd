package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const oneClaim = " --focus ^multicluster/fails-over$"

// serveMember writes a kubeconfig for a cluster whose kube-system has that uid.
func (u *user) serveMember(file, uid string, servesAPI bool) {
	answers := map[string]string{"GET /api/v1/namespaces/kube-system": `{"metadata": {"uid": "` + uid + `"}}`}
	if servesAPI { // the older version alone
		answers["GET /apis/multicluster.x-k8s.io/v1alpha1"] = `{"resources": [
			{"kind": "ServiceExport"}, {"kind": "ServiceImport"}]}`
	}
	u.serveClusterAs(file, answers, "6.8")
}

func TestWrongFlagsForAPeer(t *testing.T) {
	u := newUser(t)
	u.write("k", kubeconfig)
	for line, want := range map[string]string{
		"run --peer-kubeconfig k":                       "name its file with --kubeconfig",
		"run --kubeconfig k --peer-kubeconfig=":         "it is empty",
		"run --kubeconfig k --peer-kubeconfig absent":   "the peer cluster: open",
		"run --kubeconfig k --peer-context b":           `has no context "b"`,
		"run --kubeconfig k --peer-context a":           "the cluster under test itself",
		"run --kubeconfig k --peer-kubeconfig ./k":      "the cluster under test itself",
		"manifests job --peer-kubeconfig k":             "cannot be used inside a cluster",
		"selftest --peer-kubeconfig k":                  "unknown flag",
		"run --config sub/config.yaml --kubeconfig ./k": filepath.Join("sub", "absent"),
	} {
		NewWithT(t).Expect(os.MkdirAll(filepath.Join(u.dir, "sub"), 0o700)).To(Succeed())
		u.write("sub/config.yaml", "version: 1\npeer-kubeconfig: absent")
		u.expect(2, strings.Fields(line)...).To(ContainSubstring(want), line)
	}
}

func TestOnlyCiliumGetsAPeerAndOnlyForAClaimThatNeedsOne(t *testing.T) {
	u := newUser(t)
	makesAPeer := MatchRegexp(`would create +a peer cluster`)
	u.dryRun(0, "--profile full").To(And(
		MatchRegexp(`would skip +multicluster/fails-over: .*--network cilium`),
		Not(makesAPeer), Not(ContainSubstring("cluster-mesh"))))
	u.dryRun(0, "--network cilium").NotTo(Or(makesAPeer, ContainSubstring("cluster-mesh")))
	u.dryRun(0, "--network cilium"+oneClaim).To(And(makesAPeer, MatchRegexp(`would try +multicluster/fails-over`)))
}

func TestAPeerOfTheUsersIsForeseen(t *testing.T) {
	const both = "--kubeconfig k --peer-kubeconfig p"
	u := newUser(t)
	u.serveMember("k", "one", true)
	u.dryRun(0, "--kubeconfig k"+oneClaim).To(MatchRegexp(`would skip .*no peer cluster was named`))

	u.serveMember("p", "two", true)
	u.dryRun(0, both+oneClaim).To(And(
		MatchRegexp(`would use +the peer cluster`), MatchRegexp(`would try +multicluster/`)))
	u.doctor(0, both+oneClaim).To(MatchRegexp(`"check": "peer"`))

	u.serveMember("p", "two", false)
	u.dryRun(0, both+oneClaim).To(MatchRegexp(`would skip .*the peer cluster does not serve ServiceExport`))

	u.serveMember("p", "one", true)
	u.dryRun(2, both+oneClaim).To(ContainSubstring("the cluster under test itself"))
	u.expect(2, strings.Fields("run "+both+oneClaim)...).To(ContainSubstring("the cluster under test itself"))
	u.doctor(3, both+oneClaim).To(ContainSubstring("the cluster under test itself"))

	u.write("p", kubeconfig) // nothing listens there
	u.dryRun(3, both+oneClaim).To(ContainSubstring("the peer cluster: "))
	u.dryRun(0, both+" --focus ^pods/").NotTo(ContainSubstring("peer"))
}
