package cache

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
)

var key = NewKey("thing", "recipe")

func fillWith(content string) func(string) error {
	return func(dir string) error { return os.WriteFile(filepath.Join(dir, "file"), []byte(content), 0o644) }
}

func content(t *testing.T, c Cache, fill func(string) error) string {
	t.Helper()
	dir, err := c.Ensure(t.Context(), key, fill)
	if err != nil {
		t.Error(err)
	}
	read, _ := os.ReadFile(filepath.Join(dir, "file"))
	return string(read)
}

func TestKeysFollowContent(t *testing.T) {
	g := NewWithT(t)
	g.Expect(NewKey("thing", "a", "b")).To(Equal(NewKey("thing", "a", "b")))
	g.Expect(NewKey("thing", "ab", "")).NotTo(Equal(NewKey("thing", "a", "b")))
}

func TestManyAtOnceBuildOnce(t *testing.T) {
	c := Cache{Dir: t.TempDir()}
	var builds atomic.Int32
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			got := content(t, c, func(dir string) error { return fillWith(fmt.Sprint("build ", builds.Add(1)))(dir) })
			if got != "build 1" {
				t.Errorf("got %q", got)
			}
		})
	}
	group.Wait()
	NewWithT(t).Expect(builds.Load()).To(BeEquivalentTo(1))
}

func TestAFailedBuildLeavesNoEntry(t *testing.T) {
	g := NewWithT(t)
	c := Cache{Dir: t.TempDir()}
	_, err := c.Ensure(t.Context(), key, func(dir string) error {
		return errors.Join(fillWith("half")(dir), syscall.ENOSPC)
	})
	g.Expect(err).To(MatchError(syscall.ENOSPC))
	g.Expect(content(t, c, fillWith("whole"))).To(Equal("whole"))
}

// The build is a copy of this test in another process, which holds the lock until it is killed.
func TestAKilledBuildIsWaitedForAndThenDoneAgain(t *testing.T) {
	const variable = "CACHE_TEST_DIR"
	if dir := os.Getenv(variable); dir != "" {
		content(t, Cache{Dir: dir}, func(dir string) error {
			fmt.Println(fillWith("half")(dir))
			_, err := io.ReadAll(os.Stdin)
			return err
		})
		return
	}
	g := NewWithT(t)
	c := Cache{Dir: t.TempDir()}
	build := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	build.Env = append(os.Environ(), variable+"="+c.Dir)
	stdin, _ := build.StdinPipe()
	defer stdin.Close()
	stdout, _ := build.StdoutPipe()
	g.Expect(build.Start()).To(Succeed())
	g.Expect(bufio.NewReader(stdout).ReadString('\n')).To(Equal("<nil>\n"))

	impatient, cancel := context.WithTimeout(t.Context(), 2*lockPoll)
	defer cancel()
	_, err := c.Ensure(impatient, key, fillWith("too early"))
	g.Expect(err).To(MatchError(ContainSubstring("waiting for another build")))

	g.Expect(build.Process.Kill()).To(Succeed())
	g.Expect(build.Wait()).NotTo(Succeed())
	g.Expect(content(t, c, fillWith("whole"))).To(Equal("whole"))
	g.Expect(filepath.Glob(filepath.Join(c.Dir, "*partial*"))).To(BeEmpty())
}
