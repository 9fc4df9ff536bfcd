package routes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/check/routes/plan"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/manifest"
)

const translator = "ingress2gateway"

// translate runs ingress2gateway on a file of the objects, with no cluster to fall back on.
func translate(ctx context.Context, in *check.Input, loaded input, providers string) ([]manifest.Object, error) {
	if _, err := exec.LookPath(translator); err != nil {
		return nil, errors.New("--gateway is required, since " + translator + " is not on the PATH")
	}
	file, err := os.CreateTemp("", "haruspex-ingresses-*.yaml")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(writeIngressesAndServices(file, loaded, providers), file.Close()); err != nil {
		return nil, err
	}
	run := command.New(translator, "print", "--all-namespaces", "--providers="+providers, "--input-file="+file.Name())
	if class := loaded.plan.Class(); class != "" && class != "nginx" && providers == string(plan.Nginx) {
		run.Args = append(run.Args, "--ingress-nginx-ingress-class="+class) // it would skip every other class
	}
	var messages []string
	run.Env = []string{"KUBECONFIG=" + os.DevNull}
	run.OnStderr = func(line string) { messages = append(messages, line) }
	printed, err := run.Run(ctx)
	warnings := warningsIn(messages, loaded.objects)
	if err != nil {
		failure, _, _ := strings.Cut(err.Error(), "\n") // the rest may quote an annotation
		return nil, errors.New(strings.Join(append([]string{failure}, warnings...), "\n"))
	}
	if !routeKind.MatchString(printed) {
		failure := fmt.Sprintf("%s made no HTTPRoute; --providers is %s, and must match the Ingresses' class",
			translator, providers)
		return nil, errors.New(strings.Join(append([]string{failure}, warnings...), "\n"))
	}
	in.Note("the translation comes from " + translator + " --providers=" + providers)
	for _, warning := range warnings {
		in.Note(translator + ": " + warning)
	}
	translated, err := (&manifest.Reader{Stdin: strings.NewReader(printed)}).Read([]string{manifest.Stdin})
	for i := range translated {
		translated[i].Source = strings.Replace(translated[i].Source, "standard input", translator+"'s output", 1)
	}
	return translated, err
}

func writeIngressesAndServices(w io.Writer, loaded input, providers string) error {
	for _, object := range loaded.objects {
		if kind := object.GetKind(); kind != "Ingress" && kind != "Service" {
			continue
		}
		content := object.DeepCopy().Object
		if class := classFor(object, loaded.plan, providers); class != "" {
			if err := unstructured.SetNestedField(content, class, "spec", "ingressClassName"); err != nil {
				return object.Errorf("%w", err)
			}
		}
		numberPorts(content, func(service, port string) int32 {
			return loaded.plan.PortNumber(object.GetNamespace()+"/"+service, port)
		})
		text, err := sigsyaml.Marshal(content)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "---\n%s", text); err != nil {
			return err
		}
	}
	return nil
}

// classFor returns the class that an Ingress needs if ingress2gateway is not to skip it, or "".
func classFor(object manifest.Object, p *plan.Plan, providers string) string {
	class, _, _ := unstructured.NestedString(object.Object, "spec", "ingressClassName")
	switch {
	case object.GetKind() != "Ingress":
		return ""
	case providers == string(plan.Traefik):
		return "traefik"
	case class != "" || object.GetAnnotations()["kubernetes.io/ingress.class"] != "":
		return ""
	case providers == string(plan.Nginx):
		return cmp.Or(p.Class(), "nginx")
	default:
		return p.Class()
	}
}

// numberPorts replaces the name of each backend's port, because ingress2gateway v1.1 finds no Service in a file.
func numberPorts(value any, numberOf func(service, port string) int32) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			numberPorts(item, numberOf)
		}
	case map[string]any:
		service, _, _ := unstructured.NestedString(value, "service", "name")
		port, _, _ := unstructured.NestedString(value, "service", "port", "name")
		if port != "" && numberOf(service, port) != 0 {
			value["service"] = networkingv1.IngressServiceBackend{
				Name: service, Port: networkingv1.ServiceBackendPort{Number: numberOf(service, port)},
			}
		}
		for _, field := range value {
			numberPorts(field, numberOf)
		}
	}
}
