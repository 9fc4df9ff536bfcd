//go:build integration

package integration

import (
	"io/fs"
	"path/filepath"
	"strings"

	. "github.com/onsi/gomega"
)

// allThatIsSaid runs a check, and returns its output and every file of its report.
func (m *machine) allThatIsSaid(status int, args ...string) string {
	p := m.start(append([]string{"check"}, args...)...)
	m.report(p, status)
	said := p.printed()
	m.Expect(filepath.WalkDir(p.out, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			said += m.read(path)
		}
		return err
	})).To(Succeed())
	return said
}

func testChecksShowNoValue(m *machine, name string) {
	unmarked := Not(MatchRegexp("MARK|TUFSS"))
	pod := m.file(`{apiVersion: v1, kind: Pod, metadata: {name: web, labels: {app: web}}, spec: {containers: [
		{name: web, image: web, args: [--key=MARK1], env: [{name: KEY, value: MARK2}]}]}}`)
	m.Expect(m.allThatIsSaid(1, "policy", "--cluster", name, "-f", "testdata/licence-policy.yaml", "--input", pod)).To(
		And(unmarked, ContainSubstring("+ spec.containers[web].env[2]:"), ContainSubstring("name: APM_LICENCE")))

	const routes = "../../examples/routes/"
	const match = "{path: {value: /v2}, headers: [{name: X-Key, value: MARK3}], queryParams: [{name: t, value: MARK4}]}"
	gateway := m.file(strings.Replace(m.read(routes+"gateway.yaml"), "{path: {value: /api}}", match, 1) + `
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: restricted}}}`)
	said := m.allThatIsSaid(1, "routes", "--cluster", name, "--redact",
		"--ingress", routes+"ingress.yaml", "--gateway", gateway)
	m.Expect(said).To(And(unmarked, MatchRegexp(`differs .*/v2\?t=\(hidden \d+\) \[X-Key: \(hidden \d+\)\]`)))
	m.Expect(said).NotTo(Or(ContainSubstring(gateway), ContainSubstring("examples/routes")))
}
