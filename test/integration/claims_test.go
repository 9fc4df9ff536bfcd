//go:build integration

package integration

import (
	"context"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
)

// The claims here are the runner's test subjects. Each would be proven if its Observe simply returned.
func subject(id string, timeout time.Duration, observe func(context.Context, *lab.Lab), needs ...need.Need) {
	claim.Describe(claim.Claim[bool]{
		ID:        id,
		Statement: "It holds.",
		Method:    claim.Method{Trial: "true", Control: "false"},
		Level:     claim.Required,
		Needs:     needs,
		Timeout:   timeout,
		Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[bool] {
			observe(ctx, l)
			return claim.Arms[bool]{Trial: true}
		},
		Control: BeFalse(),
		Holds:   BeTrue(),
	})
}

func useTheNode(ctx context.Context, l *lab.Lab) {
	lab.PlantCanary(ctx, l.Node, l.Node.Folder(ctx, 0o700), 0o600)
	l.Node.StartCanary(ctx)
	l.Pod(ctx, pod.OwnUsers).Process(ctx)
}

// startedVariable names a file that the claim slow/waits makes once its pods run.
const startedVariable = "HARUSPEX_TEST_STARTED"

func init() {
	subject("good/uses-the-node", 0, useTheNode)
	subject("namespace/keeps-its-level", 0, func(ctx context.Context, l *lab.Lab) {
		strict := l.NewNamespace(ctx, map[string]string{"pod-security.kubernetes.io/enforce": "restricted"})
		_, err := l.Client.CoreV1().Pods(strict).Create(ctx, l.PodSpec(pod.InNamespace(strict)), metav1.CreateOptions{})
		Expect(err).To(MatchError(ContainSubstring(`violates PodSecurity "restricted`)))
	})
	subject("bad/panics", 0, func(context.Context, *lab.Lab) { panic("in Observe") })
	subject("bad/hangs", time.Second, func(context.Context, *lab.Lab) { select {} })
	subject("bad/returns-late", time.Second, func(ctx context.Context, _ *lab.Lab) { <-ctx.Done() })
	subject("bad/freezes", time.Second, func(context.Context, *lab.Lab) {
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		select {}
	})
	subject("bad/exits", 0, func(context.Context, *lab.Lab) { os.Exit(0) })
	subject("bad/skips-itself", 0, func(context.Context, *lab.Lab) { ginkgo.Skip("no need was named") })
	subject("bad/crashes", 0, func(ctx context.Context, l *lab.Lab) {
		useTheNode(ctx, l)
		go panic("on a goroutine")
		select {}
	})
	subject("bad/fails-on-a-goroutine", 0, func(context.Context, *lab.Lab) {
		var group sync.WaitGroup
		group.Go(func() {
			defer ginkgo.GinkgoRecover()
			lab.Abandon("out of sight")
		})
		group.Wait()
	})
	subject("bad/is-forbidden", 0, func(ctx context.Context, l *lab.Lab) {
		l.DryRun(ctx, l.PodSpec(func(p *corev1.Pod) { p.Spec.ServiceAccountName = "absent" }))
	})
	subject("bad/has-no-image", 0, func(ctx context.Context, l *lab.Lab) {
		l.Pod(ctx, func(p *corev1.Pod) { p.Spec.Containers[0].Image = "localhost/absent:1" }).Running(ctx)
	})
	subject("skip/lacks-a-need", 0, useTheNode, need.Need{
		Name: "moon",
		Check: func(context.Context, need.Cluster) (*need.Missing, error) {
			return &need.Missing{Finding: "there is no moon", Supply: "wait for night"}, nil
		},
	})
	subject("slow/waits", 0, func(ctx context.Context, l *lab.Lab) {
		useTheNode(ctx, l)
		lab.Check(os.WriteFile(os.Getenv(startedVariable), nil, 0o600), "saying so")
		<-ctx.Done()
	})
}
