// Package multicluster holds the claims about Services that two clusters share. They use only the
// Multi-Cluster Services API, so any implementation can be tested. docs/multicluster.md gives the method.
package multicluster

import (
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/kube/mcsapi"
	"github.com/haruspex/haruspex/internal/protocol/canary"
)

const (
	// importWithin allows for implementations that go through a cloud provider's own control plane.
	importWithin = 5 * time.Minute
	// servicePort is that of every Service here.
	servicePort  = 80
	backendLabel = "haruspex.dev/backend"
)

// member is one cluster of the two.
type member struct {
	*lab.Lab
	api schema.GroupVersion
}

func memberOf(l *lab.Lab) member {
	api, err := mcsapi.Served(l.Client.Discovery())
	lab.Check(err, "finding the version of "+mcsapi.Group)
	return member{l, api}
}

// backend is a pod's port, as a Service selects it.
type backend struct {
	label string
	port  int32
}

func newBackend(port int32) backend { return backend{lab.Unique("backend"), port} }

func (b backend) selected() pod.Option { return pod.Labelled(backendLabel, b.label) }

// expose creates a Service, which stays inside its cluster, and returns its address there.
func (m member) expose(ctx context.Context, name string, to backend) string {
	return lab.Create(ctx, m.Lab, m.Client.CoreV1().Services(m.Namespace), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.ServiceSpec{
			Selector: map[string]string{backendLabel: to.label},
			Ports:    []corev1.ServicePort{{Name: "tcp", Port: servicePort, TargetPort: intstr.FromInt32(to.port)}},
		},
	}).Spec.ClusterIP
}

// export creates a Service and its ServiceExport.
func (m member) export(ctx context.Context, name string, to backend) {
	m.expose(ctx, name, to)
	lab.Undo(m.Object(m.api.WithKind("ServiceExport"), m.Namespace, name).Delete)
	lab.Check(m.createExport(ctx, m.Namespace, name), "creating the ServiceExport "+name)
}

// createExport does not mind one that is there: some implementations export every Service by themselves.
func (m member) createExport(ctx context.Context, namespace, name string) error {
	export := &unstructured.Unstructured{}
	export.SetGroupVersionKind(m.api.WithKind("ServiceExport"))
	export.SetName(name)
	m.Label(export)
	exports := m.Framework.DynamicClient.Resource(m.api.WithResource("serviceexports")).Namespace(namespace)
	if _, err := exports.Create(ctx, export, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

// serviceImport is the part of that object's spec which the claims judge.
type serviceImport struct {
	Ports []struct {
		Port int32 `json:"port"`
	} `json:"ports"`
}

// importOf returns nil if the cluster has no ServiceImport of that name.
func (m member) importOf(ctx context.Context, name string) *serviceImport {
	imports := m.Framework.DynamicClient.Resource(m.api.WithResource("serviceimports")).Namespace(m.Namespace)
	found, err := imports.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	lab.Check(err, "reading the ServiceImport "+name)
	var decoded struct{ Spec serviceImport }
	lab.Check(json.Unmarshal(lab.JSON(found), &decoded), "decoding the ServiceImport "+name)
	return &decoded.Spec
}

// client is a pod of the cluster under test, which finds Services by their names in the cluster set.
type client struct {
	member
	probe probe.Target
	// refusesStrangers is set once the resolver has been seen to have no address for a made-up name.
	refusesStrangers *bool
}

func newClient(here member, p *lab.Pod) client { return client{here, p.Conversation(), new(false)} }

// lookup is what DNS said of a name.
type lookup string

const (
	hasAddress   lookup = "address"
	noSuchName   lookup = "no such name"
	lookupFailed lookup = "failed"
)

// locate takes no address from a resolver that may have one for every name: a request could go to a stranger.
func (c client) locate(ctx context.Context, service string) (address string, result lookup) {
	ask := func(service string) canary.Location {
		return probe.Ask(ctx, c.probe, canary.Locate{Name: service + "." + c.Namespace + ".svc." + mcsapi.Zone + "."})
	}
	location := ask(service)
	if location.Absent {
		return "", noSuchName
	}
	if location.Address == "" {
		return "", lookupFailed
	}
	if !*c.refusesStrangers {
		madeUp := ask(lab.Unique("nowhere"))
		if madeUp.Address != "" {
			lab.Abandon("DNS has an address even for a name under %s that no Service has", mcsapi.Zone)
		}
		if !madeUp.Absent {
			return "", lookupFailed
		}
		*c.refusesStrangers = true
	}
	return location.Address, hasAddress
}

// whenImported is a condition to wait for. It tries a Service only once that has a ServiceImport,
// since a resolver may remember for minutes that there was no such name.
func (c client) whenImported(service string, works func() bool) func(context.Context) (bool, error) {
	return func(ctx context.Context) (bool, error) {
		if c.importOf(ctx, service) != nil && works() {
			return true, nil
		}
		chaos.Pause(ctx, time.Second) // on the user's own cluster, each try is an exec
		return false, nil
	}
}
