package cluster

import (
	"context"
	"strings"

	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/host/engine"
)

// bootHooks is a folder in each node whose scripts fixtures/node/boot.sh runs at every later boot.
const bootHooks = "/etc/haruspex-hooks"

// remember is a shell function that keeps its second argument as a boot hook, and runs it.
const remember = `remember() { mkdir -p ` + bootHooks + `; printf '%s\n' "$2" >"` + bootHooks + `/$1"; sh -e "` +
	bootHooks + `/$1"; }
`

// RunAtEveryBoot is RunOnNodes for a change that a restart of a node would lose.
func (c *Cluster) RunAtEveryBoot(ctx context.Context, name, script string) ([]string, error) {
	return c.RunOnNodes(ctx, remember+`remember "$1" "$2"`, name, script)
}

// SurvivesRestart reports whether a node would come back whole. One that an earlier release made would not.
func (c *Cluster) SurvivesRestart(ctx context.Context, node string) (bool, error) {
	printed, err := c.exec(ctx, node, nil, "sh", "-c", "ls "+bootHooks+" 2>/dev/null || true")
	return strings.Contains(printed, "routes"), err
}

// Booted returns when a node's container last started.
func (c *Cluster) Booted(ctx context.Context, node string) (string, error) {
	return c.Engine.Run(ctx, "container", "inspect", "--format", "{{.State.StartedAt}}", node)
}

// Restart cuts a node's power, and starts it again at the same address.
// One shell does it all, which goes on if this process dies.
func (c *Cluster) Restart(ctx context.Context, node string) error {
	ip, err := c.Engine.Run(ctx, "container", "inspect", "--format", addressFormat, node)
	if err != nil {
		return err
	}
	script := `"$0" restart --time 0 "$1"` // Docker hands out the lowest free address, which is the same one
	if c.Engine.Name == engine.Podman {
		script = `"$0" stop --time 0 "$1"; "$0" network disconnect "$2" "$1"; "$0" network connect --ip "$3" "$2" "$1"; ` +
			`"$0" start "$1"`
	}
	restart := command.New("sh", "-c", "trap '' PIPE; exec >/dev/null 2>&1; "+script, c.Engine.Name, node, c.network(), ip)
	restart.Env = c.Engine.Env
	_, err = restart.Run(context.WithoutCancel(ctx))
	return err
}

const addressFormat = "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}"
