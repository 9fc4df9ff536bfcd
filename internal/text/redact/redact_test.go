package redact

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestPlacesGetTheSamePlaceholderEveryTime(t *testing.T) {
	r := &Redactor{Places: true}
	r.Name("node", "ip-10-0-0-1.ec2.internal", "ip-10-0-0-1", "10.0.0.1")
	r.Name("node", "worker")
	r.Name("node", "worker-2")
	for _, c := range [][2]string{
		{"kube-apiserver-worker on worker-2, not workers", "kube-apiserver-node-2 on node-3, not workers"},
		{"IP-10-0-0-1.ec2.internal is ip-10-0-0-1.", "node-1 is node-1."},
		{"10.0.0.1:8081 and 10.0.0.10/32, then 10.0.0.1.", "198.18.0.1:8081 and 198.18.0.2/32, then 198.18.0.1."},
		{"[fd00::1]:443 and fd00:0::1: no route", "[2001:db8::3]:443 and 2001:db8::3: no route"},
		{`Post "/exec?command=%2210.244.1.5%3A8081": EOF`, `Post "/exec?[hidden]": EOF`},
		{"127.0.0.1 0.0.0.0/0 v1.36.3 12:30:45 s0:c1,c2 sha256:ab",
			"127.0.0.1 0.0.0.0/0 v1.36.3 12:30:45 s0:c1,c2 sha256:ab"},
	} {
		NewWithT(t).Expect(r.Text(c[0])).To(Equal(c[1]))
	}
	NewWithT(t).Expect(r.JSON([]byte(`{"a": "x\nworker", "worker": 1.5, "b": "\u003c"}`))).
		To(BeEquivalentTo(`{"a": "x\nnode-2", "node-2": 1.5, "b": "\u003c"}`))
}

func TestCredentialsAreAlwaysHidden(t *testing.T) {
	r := &Redactor{}
	r.Secret("static-token", "", "a")
	for _, text := range []string{
		"got static-token",
		"Authorization: Bearer abcdefgh.static-x",
		"eyJhbGciOiJSUzI1.eyJzdWIiOiJzdGF0.static",
		"via http://me:static@proxy:3128",
		"Object 'Kind' is missing in '{\n\"token\": \"static\"}'",
	} {
		NewWithT(t).Expect(r.Text(text)).To(And(ContainSubstring(Hidden), Not(ContainSubstring("static"))))
	}
	NewWithT(t).Expect(r.Text("a pod at 10.0.0.1")).To(Equal("a pod at 10.0.0.1"))
}
