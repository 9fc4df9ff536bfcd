package routes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	sigsyaml "sigs.k8s.io/yaml"

	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/manifest"
)

const translator = "ingress2gateway"

// translate runs ingress2gateway on a file of the objects, with no cluster to fall back on.
func translate(ctx context.Context, objects []manifest.Object, providers string) ([]manifest.Object, error) {
	if _, err := exec.LookPath(translator); err != nil {
		return nil, errors.New("--gateway is required, since " + translator + " is not on the PATH")
	}
	file, err := os.CreateTemp("", "haruspex-ingresses-*.yaml")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(writeIngressesAndServices(file, objects), file.Close()); err != nil {
		return nil, err
	}
	run := command.New(translator, "print", "--all-namespaces", "--providers="+providers, "--input-file="+file.Name())
	run.Env = []string{"KUBECONFIG=" + os.DevNull}
	printed, err := run.Run(ctx)
	if err != nil {
		failure, output, _ := strings.Cut(err.Error(), "\n") // the output may quote an annotation
		return nil, errors.New(strings.TrimSpace(failure + "\n" + disclose.NewFilter(objects).Message(output)))
	}
	if !strings.Contains(printed, "kind: HTTPRoute") {
		return nil, fmt.Errorf("%s made no HTTPRoute; --providers is %s, and must match the Ingresses' class",
			translator, providers)
	}
	translated, err := (&manifest.Reader{Stdin: strings.NewReader(printed)}).Read([]string{manifest.Stdin})
	for i := range translated {
		translated[i].Source = strings.Replace(translated[i].Source, "standard input", translator+"'s output", 1)
	}
	return translated, err
}

func writeIngressesAndServices(w io.Writer, objects []manifest.Object) error {
	for _, object := range objects {
		if kind := object.GetKind(); kind != "Ingress" && kind != "Service" {
			continue
		}
		text, err := sigsyaml.Marshal(object.Object)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "---\n%s", text); err != nil {
			return err
		}
	}
	return nil
}
