// Package foreign runs claims on a cluster that Haruspex did not create. docs/your-cluster.md gives the rules.
package foreign

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/session"
)

// Options are the flags that name such a cluster, and say what may be done there.
type Options struct {
	Kubeconfig, Context string
	InCluster           bool
	// Name is for the report.
	Name                  string
	Namespace, PullSecret string
	Allow                 []string
	// ReadOnly is for a check command.
	ReadOnly bool
}

// IsNamed reports whether the user has named a cluster.
func (o Options) IsNamed() bool { return o.Kubeconfig != "" || o.InCluster }

// Flags returns the options as they would be typed.
func (o Options) Flags() (flags []string) {
	for _, flag := range [][2]string{
		{"--kubeconfig", o.Kubeconfig}, {"--context", o.Context}, {"--cluster-name", o.Name},
		{"--namespace", o.Namespace}, {"--pull-secret", o.PullSecret}, {"--allow", strings.Join(o.Allow, ",")},
	} {
		if flag[1] != "" {
			flags = append(flags, flag[:]...)
		}
	}
	if o.InCluster {
		flags = append(flags, "--in-cluster")
	}
	return flags
}

// Terms checks what the user allows, and reads no file.
func (o Options) Terms() (*session.Foreign, error) {
	for _, word := range o.Allow {
		if consent := need.Consent(word); consent != need.Intrusive && consent != need.Disruptive {
			return nil, fmt.Errorf("--allow has %q; it takes intrusive and disruptive", word)
		}
	}
	f := &session.Foreign{
		Context:    o.Context,
		ReadOnly:   o.ReadOnly,
		Namespace:  o.Namespace,
		Intrusive:  slices.Contains(o.Allow, string(need.Intrusive)),
		Disruptive: slices.Contains(o.Allow, string(need.Disruptive)),
	}
	if o.Namespace != "" && len(validation.IsDNS1123Label(o.Namespace)) > 0 {
		return nil, fmt.Errorf("--namespace is %q, which is not the name of a namespace", o.Namespace)
	}
	if o.PullSecret == "" {
		return f, nil
	}
	secret := &f.PullSecret
	if secret.Namespace, secret.Name, _ = strings.Cut(o.PullSecret, "/"); !strings.Contains(o.PullSecret, "/") {
		secret.Namespace, secret.Name = o.Namespace, o.PullSecret
	}
	switch {
	case len(validation.IsDNS1123Label(secret.Namespace))+len(validation.IsDNS1123Subdomain(secret.Name)) > 0:
		return nil, errors.New("--pull-secret must be NAMESPACE/NAME of a Secret or, with --namespace, its NAME")
	case o.Namespace != "" && secret.Namespace != o.Namespace:
		return nil, errors.New("with --namespace, --pull-secret must name a Secret in that namespace")
	}
	return f, nil
}

// Check is Terms for a cluster that is named. It reads the kubeconfig, and sends nothing.
func (o Options) Check() (f *session.Foreign, err error) {
	if o.InCluster && o.Kubeconfig+o.Context != "" {
		return nil, errors.New("--in-cluster takes neither --kubeconfig nor --context")
	}
	if info, err := os.Stat(o.Kubeconfig); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		return nil, fmt.Errorf("--kubeconfig %s is a pipe, and each claim reads it again; name a file", o.Kubeconfig)
	}
	if f, err = o.Terms(); err == nil && !o.InCluster {
		f.Kubeconfig, err = filepath.Abs(o.Kubeconfig)
	}
	if err == nil {
		_, err = f.Load()
	}
	return f, err
}
