package routes

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/check/routes/plan"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/reports"
)

// input is the user's files, validated as far as is possible without a cluster.
type input struct {
	objects []manifest.Object
	plan    *plan.Plan
	excuses []string
}

// routeKind matches those that an Ingress may become. Only HTTPRoutes are compared.
var routeKind = regexp.MustCompile(`\b(HTTP|GRPC|TLS)Route\b`)

// read runs ingress2gateway if a translation is needed and none is given.
func (c *Check) read(ctx context.Context, in *check.Input, needsTranslation bool) (input, error) {
	paths, err := c.requestPaths()
	if err != nil {
		return input{}, err
	}
	in.WantedKinds = []string{"Ingress", "Gateway", "HTTPRoute", "GRPCRoute", "TLSRoute", "ReferenceGrant"}
	in.WorkloadsAreUnwanted = true
	objects, err := in.Read(slices.Concat(c.Ingresses, c.Translation))
	if err != nil {
		return input{}, err
	}
	loaded := input{excuses: c.Excuses}
	options := plan.Options{Controller: plan.Controller(c.Controller), Paths: paths, ForEndpoints: !needsTranslation}
	if err := loaded.add(objects, c.Namespace, options); err != nil {
		return input{}, err
	}
	noteUnused(in, loaded)
	if needsTranslation && len(c.Translation) == 0 {
		providers := cmp.Or(c.Providers, string(plan.Nginx))
		if c.Providers == "" && loaded.plan.Controller == plan.Traefik {
			providers = string(plan.Traefik)
		}
		if slices.Contains(plan.Controllers, plan.Controller(providers)) { // read them as it does
			options.Assumed = plan.Controller(providers)
		}
		translation, err := translate(ctx, in, loaded, providers)
		if err != nil {
			return input{}, err
		}
		if err := loaded.add(translation, c.Namespace, options); err != nil {
			return input{}, err
		}
	}
	isRoute := func(o manifest.Object) bool { return routeKind.MatchString(o.GetKind()) && plan.Uses(o) }
	if needsTranslation && !slices.ContainsFunc(loaded.objects, isRoute) {
		return input{}, errors.New("the translation has no HTTPRoute")
	}
	return loaded, nil
}

// add makes the plan anew, with these objects too.
func (i *input) add(objects []manifest.Object, namespace string, options plan.Options) (err error) {
	for _, object := range objects {
		if kind := object.GetKind(); kind != "Namespace" && !strings.HasSuffix(kind, "Class") {
			object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
		}
		// The group counts, since Istio has a Gateway too, and Knative a Service.
		at := slices.IndexFunc(i.objects, func(earlier manifest.Object) bool {
			return earlier.GetName() == object.GetName() && earlier.GetNamespace() == object.GetNamespace() &&
				earlier.GroupVersionKind().GroupKind() == object.GroupVersionKind().GroupKind()
		})
		switch {
		case at < 0 || !plan.Uses(object): // two overlays may each have it, and a chart may give it random values
			i.objects = append(i.objects, object)
		case reflect.DeepEqual(i.objects[at].Object, object.Object): // both flags may name the same folder
		case object.GetKind() == "Service" && differOnlyInAppProtocol(i.objects[at], object):
			i.objects = append(i.objects, object) // a migration adds them
		default:
			return object.Errorf("it is also at %s, with different content", i.objects[at].Source)
		}
	}
	i.plan, err = plan.New(i.objects, options)
	return err
}

func differOnlyInAppProtocol(service, other manifest.Object) bool {
	without := func(o manifest.Object) map[string]any {
		content := o.DeepCopy().Object
		field, _, _ := unstructured.NestedFieldNoCopy(content, "spec", "ports")
		ports, _ := field.([]any)
		for _, port := range ports {
			fields, _ := port.(map[string]any)
			delete(fields, "appProtocol")
		}
		return content
	}
	return reflect.DeepEqual(without(service), without(other))
}

func noteUnused(in *check.Input, loaded input) {
	if names := loaded.plan.UnusedConfigMaps(); len(names) > 0 {
		in.Note("these ConfigMaps are not used: " + strings.Join(names, ", "))
	}
	var unused []string
	for _, object := range loaded.objects {
		if !plan.Uses(object) && object.GetKind() != "ConfigMap" {
			unused = append(unused, object.GetKind())
		}
	}
	if len(unused) > 0 {
		slices.Sort(unused)
		in.Note("these kinds are not used: " + strings.Join(slices.Compact(unused), ", "))
	}
}

// knownLater are the types of excuse that may turn out to be needed only once the requests are sent.
var knownLater = []string{"certificate", "difference", "endpoints", "method", "response", "rule", "stand-in"}

// scopeOf has the gaps of one way of comparing, and of the files that were passed over. It notes each idle excuse.
func (i input) scopeOf(in *check.Input, gaps []plan.Gap) scope {
	for _, file := range in.Unjudged() {
		gaps = append(gaps, plan.Gap{
			Object: reports.Object{Name: "Path " + file.Path, File: file.Path},
			Why:    "it seems to hold routes, and was passed over: " + file.Reason,
		})
	}
	for _, excuse := range i.excuses {
		kind, _, _ := strings.Cut(excuse, "=")
		isKnownLater := slices.Contains(knownLater, kind) || excuse == plan.DefaultHSTS || excuse == plan.DefaultSlash
		if !isKnownLater && !slices.ContainsFunc(gaps, func(gap plan.Gap) bool { return covers(excuse, gap.Excuse) }) {
			in.Note("--excuse " + excuse + " excuses nothing")
		}
	}
	return scope{Controller: i.plan.Controller, Owners: i.plan.Owners, Gaps: gaps, Excuses: i.excuses}
}
