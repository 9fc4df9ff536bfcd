package fault

import (
	"context"
	"errors"
	"regexp"
	"time"

	"github.com/onsi/ginkgo/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/session/nodefault"
	"github.com/haruspex/haruspex/internal/timescale"
)

// TurnOffWatchList is a sabotage's Apply. It restarts each API server with that feature gate off.
// The change is written down in the node as a fault is, so `cleanup` undoes it after a killed run.
func TurnOffWatchList(ctx context.Context, l *lab.Lab) {
	before, shell := awaitHealth(ctx, l), newNative(ctx, l.Client).shell
	awaitGate := func(ctx context.Context, on bool) {
		eventually(ctx, recoversWithin, "the API server did not restart", func(ctx context.Context) (string, error) {
			return "", checkWatchList(ctx, l, on)
		})
		before.awaitRecovery(ctx)
	}
	// This comes after the undos, and takes longer than one may.
	ginkgo.DeferCleanup(awaitGate, true, ginkgo.NodeTimeout(timescale.Stretch(recoversWithin)))
	servers, err := l.Client.CoreV1().Pods(metav1.NamespaceSystem).List(ctx,
		metav1.ListOptions{LabelSelector: "component=kube-apiserver"})
	lab.Check(err, "finding the API servers")
	for _, p := range servers.Items {
		script, err := shell.Write(ctx, p.Spec.NodeName, nodefault.Settings{
			Kind: "gate", Expires: time.Hour, Namespace: p.Namespace, Pod: p.Name, Container: struckContainer(&p),
		})
		lab.Undo(func(ctx context.Context) { lab.Check(script.Remove(ctx), "ending the sabotage") })
		lab.Check(err, "planting the sabotage")
		for _, step := range []nodefault.Step{nodefault.Prepare, nodefault.Act} {
			_, err := script.Do(ctx, step)
			lab.Check(err, "planting the sabotage")
		}
	}
	awaitGate(ctx, false)
}

func checkWatchList(ctx context.Context, l *lab.Lab, on bool) error {
	metrics, err := l.Client.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return err
	}
	if watchListIsOff.Match(metrics) == on {
		return errors.New("it has its old feature gates")
	}
	return nil
}

var watchListIsOff = regexp.MustCompile(`(?m)^kubernetes_feature_enabled\{name="WatchList",.*\} 0$`)
