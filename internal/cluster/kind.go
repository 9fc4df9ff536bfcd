package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	kind "sigs.k8s.io/kind/pkg/cluster"
	kindcmd "sigs.k8s.io/kind/pkg/cmd"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/host/engine"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// KindCommand is the hidden subcommand that calls RunKindHere.
const KindCommand = "internal-kind"

const (
	kindConfigFile = "kind.yaml"
	// drainWithin bounds the wait for engine commands that kind had started when it was killed.
	drainWithin = 20 * time.Second
)

// runKind calls kind in a child process, because kind cannot be cancelled and takes settings from the environment.
// It closes booted once commands may be run in the nodes.
func (c *Cluster) runKind(
	ctx context.Context, config *v1alpha4.Cluster, image string, task *progress.Task, booted chan<- struct{},
) error {
	for i := range config.Nodes {
		config.Nodes[i].Image = image
	}
	encoded, err := yaml.Marshal(config)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(c.dir, kindConfigFile), encoded, 0o600); err != nil {
		return err
	}
	env := append([]string{
		"KIND_EXPERIMENTAL_DOCKER_NETWORK=" + c.network(),
		"KIND_EXPERIMENTAL_PODMAN_NETWORK=" + c.network(),
		"KIND_CLUSTER_NAME=",
	}, c.Engine.Env...)
	wrapped, err := c.wrapEngine()
	if err != nil {
		return err
	}
	child, err := command.StartSelf([]string{KindCommand, c.Name}, append(env, wrapped...), func(line string) {
		if step, found := strings.CutPrefix(line, " • "); found {
			task.Stage(strings.ToLower(strings.TrimRightFunc(step, func(r rune) bool { return !unicode.IsLetter(r) })))
		}
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	introduced := make(chan struct{})
	go func() {
		defer close(introduced)
		if err := c.introduceNodes(ctx); err != nil {
			cancel(err)
			return
		}
		close(booted)
	}()
	select {
	case <-ctx.Done():
		c.abandon(ctx, child)
		return context.Cause(ctx)
	case <-child.Done:
	}
	if child.Err != nil {
		c.abandon(ctx, child)
		return command.Failure([]string{"kind", "create", "cluster"}, child.Err, child.Output.String())
	}
	<-introduced
	return context.Cause(ctx)
}

func (c *Cluster) abandon(ctx context.Context, child *command.Child) {
	child.Kill()
	c.drain(ctx, child.GroupAlive)
	child.KillGroup()
}

// RunKindHere is the child's side of runKind.
func RunKindHere(name string, stderr io.Writer) error {
	c, err := Find(name)
	if err != nil {
		return err
	}
	if err := c.checkWrapper(); err != nil {
		return err
	}
	provider := kind.ProviderWithDocker()
	if c.EngineName == engine.Podman {
		provider = kind.ProviderWithPodman()
	}
	created := make(chan error, 1)
	go func() {
		created <- kind.NewProvider(provider, kind.ProviderWithLogger(kindcmd.NewLogger())).Create(c.Name,
			kind.CreateWithConfigFile(filepath.Join(c.dir, kindConfigFile)),
			kind.CreateWithKubeconfigPath(c.Kubeconfig()),
			kind.CreateWithRetain(true))
	}()
	select {
	case <-command.Released():
		return errors.New("the runner is gone")
	case err = <-created:
	}
	if failed := kindexec.RunErrorForError(err); failed != nil {
		fmt.Fprintln(stderr, withoutTrace(string(failed.Output)))
	}
	return err
}

// withoutTrace drops the debug log and the stack trace in which kubeadm buries its error.
func withoutTrace(output string) string {
	var kept strings.Builder
	for line := range strings.Lines(output) {
		if !traceLine.MatchString(line) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

var traceLine = regexp.MustCompile(`^(I\d{4} |\s+\S+\.(go|s):\d+|(k8s\.io|github\.com|runtime|main)[./]\S*\s*$)`)
