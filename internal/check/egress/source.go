package egress

import (
	"context"
	"errors"
	"os"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/reports"
)

// source is the user's objects, and which of their workloads the check is about.
type source struct {
	objects []manifest.Object
	// gaps are what could not be read.
	gaps []gap
	// as is the value of --as, and asObjects are the objects of the file that it names, if it does.
	as        string
	asObjects []manifest.Object
	// namespaces is set if any others were read only for the sake of cluster DNS.
	namespaces []string
	isLive     bool
}

// isEdited reports whether an object is from the file of --as. What a cluster made of another version is then outdated.
func (s source) isEdited(object manifest.Object) bool {
	return slices.ContainsFunc(s.asObjects, func(o manifest.Object) bool { return o.Unstructured == object.Unstructured })
}

func (c *Check) readFiles(_ context.Context, in *check.Input) (source, error) {
	in.WantedKinds = slices.Concat([]string{"Service", "SandboxTemplate"}, policyKinds)
	objects, err := in.Read(c.Files)
	if err != nil {
		return source{}, err
	}
	s, err := c.withAs(in, source{objects: objects})
	if err != nil {
		return s, err
	}
	if in.Clusters != nil {
		cluster, err := in.Clusters.Target()
		if err != nil {
			return s, err
		}
		if cluster != nil && cluster.UsersOwn {
			return s, errors.New("your own cluster is only read; give it with --from-namespace or -A, and not with -f")
		}
	}
	return s, nil
}

// withAs takes --as for a path if there is such a file. It is the last step of reading.
func (c *Check) withAs(in *check.Input, s source) (source, error) {
	s.as = c.As
	if _, err := os.Stat(c.As); err == nil || c.As == manifest.Stdin {
		if s.asObjects, err = in.Read([]string{c.As}); err != nil {
			return s, err
		}
	}
	namespace, replacing := c.Namespace, podMakers(s.asObjects)
	if len(s.namespaces) == 1 && namespace == metav1.NamespaceDefault {
		namespace = s.namespaces[0]
	}
	for _, object := range slices.Concat(s.objects, s.asObjects) {
		if object.GetNamespace() == "" && !isClusterWide(object) {
			object.SetNamespace(namespace)
		}
	}
	if s.isLive {
		replacing = s.asObjects
	}
	for _, object := range replacing { // the file's version takes the place of any other
		s.objects = slices.DeleteFunc(s.objects, func(o manifest.Object) bool { return o.Title() == object.Title() })
	}
	s.objects = append(s.objects, s.asObjects...)
	for _, file := range in.Unjudged() {
		s.gaps = append(s.gaps, gap{
			Object: reports.Object{Name: "Path " + file.Path, File: file.Path},
			Why:    "it seems to hold a workload, a Service or a policy, and was passed over: " + file.Reason,
			Excuse: "--exclude with that path",
		}.thatMayDecide())
	}
	return s, nil
}

func isClusterWide(object manifest.Object) bool {
	return slices.Contains([]string{
		"Namespace", "AdminNetworkPolicy", "BaselineAdminNetworkPolicy", "ClusterNetworkPolicy", "GlobalNetworkPolicy",
		"CiliumClusterwideNetworkPolicy",
	}, object.GetKind())
}

// podMakers returns the objects that make pods, or may.
func podMakers(objects []manifest.Object) (makers []manifest.Object) {
	finder := manifest.NewPodFinder(objects, nil)
	for _, object := range objects {
		if pods := finder.Find(object); pods.MayExist() && !isPolicyKind(object.GetKind()) {
			makers = append(makers, object)
		}
	}
	return makers
}
