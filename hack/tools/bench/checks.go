package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/median"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

const (
	nobody      = 65534
	checkRounds = 5
)

// example is a command of the docs, and the status with which it must exit.
type example struct {
	check  string
	flags  []string
	status int
}

var examples = []example{
	{"policy", []string{"-f", "examples/policy/policies.yaml", "--input", "examples/policy/inputs.yaml"}, 0},
	{"userns", []string{"-f", "examples/userns/workloads.yaml"}, exit.Refuted},
}

// checks times the docs' examples from start to exit, as a user with no engine and no root.
func (b *bench) checks(ctx context.Context) error {
	// The folder of the other measures is closed to other users.
	home, err := os.MkdirTemp("", "haruspex-bench-user-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	user := &plainUser{home: home, id: os.Geteuid()}
	if err := user.moveIn(ctx, b.program); err != nil {
		return err
	}
	for _, e := range examples {
		var starts, cpu []float64
		took, err := middle(checkRounds, func() (float64, error) {
			t, err := user.run(ctx, e, fmt.Sprint(e.check, "-", len(starts)))
			starts, cpu = append(starts, t.start), append(cpu, t.cpu)
			return t.wall, err
		})
		if err != nil {
			return err
		}
		b.rows = append(b.rows, row{
			"check " + e.check + " with no engine", "s", took, 10,
			fmt.Sprintf("%.1f s to start the API server, %.1f s of CPU in all, as user %d",
				median.Of(starts).Median, median.Of(cpu).Median, user.id),
		})
	}
	return nil
}

// plainUser has nothing but a home folder, with the program, the examples and a warm cache in it.
type plainUser struct {
	home string
	id   int
	mode images.Mode
}

func (u *plainUser) moveIn(ctx context.Context, program string) error {
	binary, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	err = errors.Join(
		os.WriteFile(filepath.Join(u.home, "haruspex"), binary, 0o755),
		os.CopyFS(filepath.Join(u.home, "examples"), os.DirFS("examples")),
		u.warmCache(ctx))
	if err != nil || u.id != 0 {
		return err
	}
	u.id = nobody
	return filepath.WalkDir(u.home, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, nobody, nobody)
	})
}

// warmCache copies the entries of etcd and kube-apiserver from the caller's cache.
func (u *plainUser) warmCache(ctx context.Context) error {
	store, err := target.Options{}.Store()
	if err != nil {
		return err
	}
	u.mode, store.Arch, store.Display = store.Mode, runtime.GOARCH, progress.New(io.Discard)
	defer store.Display.Close()
	release, err := images.FindRelease(images.DefaultVersion, store.Mode)
	if err != nil {
		return err
	}
	servers, err := store.Servers(ctx, release)
	if err != nil {
		return err
	}
	for _, entry := range []string{filepath.Dir(servers.APIServer.Path), filepath.Dir(servers.Etcd.Path)} {
		if err := os.CopyFS(filepath.Join(u.home, ".cache/haruspex", filepath.Base(entry)), os.DirFS(entry)); err != nil {
			return err
		}
	}
	return nil
}

// timing is in seconds. cpu includes etcd and kube-apiserver, and start is the time until they are ready.
type timing struct{ wall, cpu, start float64 }

func (u *plainUser) run(ctx context.Context, e example, out string) (timing, error) {
	var output command.Tail
	cmd := exec.CommandContext(ctx, "./haruspex", slices.Concat([]string{"check", e.check, "--out", out}, e.flags)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = u.home, &output, &output
	cmd.Env = []string{
		"HOME=" + u.home, "PATH=" + filepath.Join(u.home, "no-programs"), "HARUSPEX_IMAGES=" + string(u.mode),
		fmt.Sprint(timescale.Variable, "=", timescale.Factor()),
	}
	if u.id != os.Geteuid() {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	took, err := seconds(cmd.Run)
	if cmd.ProcessState.ExitCode() != e.status {
		unexpected := errors.Join(err, fmt.Errorf("it should exit with %d", e.status))
		return timing{}, command.Failure(cmd.Args, unexpected, output.String())
	}
	report, _, err := reports.Read(filepath.Join(u.home, out))
	if err != nil {
		return timing{}, err
	}
	cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return timing{wall: took, cpu: cpu.Seconds(), start: phase(report, "cluster")}, nil
}
