package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/kube/disrupt"
	"github.com/haruspex/haruspex/internal/manifest"
)

// PathsHelp ends the help of every check.
const PathsHelp = `Each path is a file, a folder, a kustomization, a Helm chart or - for standard input.
A flag that takes a path may be repeated.`

// Input is where a check gets the user's objects.
type Input struct {
	// Reader reads the paths of all the flags, within one set of limits. Ctrl-C ends its wait for standard input.
	manifest.Reader
	// Clusters is for a check that reads its objects from a running cluster.
	Clusters Clusters
	// Consent is for a check that does more to the user's own cluster than read it.
	Consent Consent
	// PodNetwork returns that of the cluster which the check will run on. If no flag decides, it is the one wanted.
	PodNetwork func(wanted string) (string, error)
	// Notes are printed once the check has loaded. They name input that has no effect.
	Notes []string

	// namespace is the check's own -n, if it has one.
	namespace pflag.Value
}

// NewInput returns an Input that reads only files and stdin. Package interrupt ends such a read at Ctrl-C.
func NewInput(stdin io.Reader) *Input {
	asWanted := func(wanted string) (string, error) { return wanted, nil }
	return &Input{Reader: manifest.Reader{Stdin: stdin}, PodNetwork: asWanted}
}

// AddFlags declares the flags for folders and charts. Call it after the check has declared its own.
func (in *Input) AddFlags(flags Flags) {
	flags.StringArrayVar(&in.Excluded, "exclude", nil, "a `path` to leave out when a folder is searched; may be repeated")
	flags.StringArrayVar(&in.Charts.ValuesFiles, "values", nil,
		"a `file` of values for every chart; may be repeated, and the last one wins")
	flags.StringVar(&in.Charts.ReleaseName, "release-name", "",
		"the `name` of every chart's release (default: the chart's name)")
	flags.StringSliceVar(&in.Charts.APIVersions, "api-versions", nil,
		"API `versions` that charts find in .Capabilities, besides the built-in ones")
	if own := flags.Lookup("namespace"); own != nil {
		in.namespace = own.Value
	}
}

// setRelease gives charts the namespace of -n, and the version that --k8s-version stands for.
func (in *Input) setRelease(kubernetesVersion string) error {
	release, err := images.FindRelease(cmp.Or(kubernetesVersion, images.DefaultVersion), images.Auto)
	if err != nil {
		return err
	}
	in.Charts.KubernetesVersion = cmp.Or(release.Built, release.Stock)
	if in.namespace != nil {
		in.Charts.Namespace = in.namespace.String()
	}
	if name := in.Charts.ReleaseName; name != "" && len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("--release-name: %q is not the name of a release", name)
	}
	return nil
}

// refuseUnusedFlags keeps a check from passing on other objects than the user had in mind.
func (in *Input) refuseUnusedFlags() error {
	isChart := func(source manifest.Source) bool { return source.Form == manifest.Chart }
	if len(in.Charts.ValuesFiles) > 0 && !slices.ContainsFunc(in.Sources, isChart) {
		return errors.New("--values is for a Helm chart, and the input has none")
	}
	if path := in.UnusedExclusion(); path != "" {
		return fmt.Errorf("--exclude: %s is in no folder that is searched, or is part of a chart or a kustomization", path)
	}
	return nil
}

// Note adds to Notes.
func (in *Input) Note(text string) { in.Notes = append(in.Notes, text) }

// Clusters connects to the cluster that --kubeconfig or --cluster names. Both methods return nil if none is named.
type Clusters interface {
	// Target returns it as the cluster that the check will run on.
	Target() (*Cluster, error)
	// Source returns it as a cluster to copy from. If it is the user's own, the check will run on one of Haruspex's.
	Source() (*Cluster, error)
}

// Consent widens what a check may do on the cluster that --kubeconfig names.
type Consent interface {
	// KeepTo names the only namespace in which the check will start pods. Call it before connecting.
	KeepTo(namespace string)
	// Disrupt allows faults on these workloads. It fails unless the user gave --allow disruptive, and has the rights.
	Disrupt(ctx context.Context, cluster *Cluster, workloads []disrupt.Workload, rights []need.Right) error
}

// Flags is the flag set of a check, with the kinds of flag that checks have in common.
type Flags struct{ *pflag.FlagSet }

// Paths declares a flag that names manifests. --redact hides its values.
func (f Flags) Paths(paths *[]string, name, contents string) { f.paths(paths, name, "", contents) }

// Files is Paths for -f.
func (f Flags) Files(paths *[]string, contents string) { f.paths(paths, "filename", "f", contents) }

func (f Flags) paths(paths *[]string, name, shorthand, contents string) {
	f.StringArrayVarP(paths, name, shorthand, nil, "`path` of "+contents)
}

// Namespace declares -n, which is also the namespace of a chart's release. See ValidateNamespace.
func (f Flags) Namespace(namespace *string) {
	f.StringVarP(namespace, "namespace", "n", metav1.NamespaceDefault, "the `namespace` of objects that have none")
}

// ExcusedKinds declares --excuse-kind, for manifest.NewPodFinder.
func (f Flags) ExcusedKinds(kinds *[]string) {
	f.StringSliceVar(kinds, "excuse-kind", nil,
		"pass although the pods of this `KIND` or KIND.GROUP cannot be judged; may be repeated")
}

// ValidateNamespace checks the value of a flag that names a namespace.
func ValidateNamespace(flag, value string) error {
	if len(validation.IsDNS1123Label(value)) > 0 {
		return fmt.Errorf("%s: %q is not the name of a namespace", flag, value)
	}
	return nil
}
