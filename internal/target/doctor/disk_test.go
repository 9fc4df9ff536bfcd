package doctor

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/host"
)

func TestUsesOfOneDiskAddUp(t *testing.T) {
	g := NewWithT(t)
	dir := t.TempDir()
	disk, err := host.DiskOf(dir)
	g.Expect(err).To(Succeed())
	cache := Room{For: "the cache", Dir: filepath.Join(dir, "not", "made", "yet"), Bytes: disk.Free / 10 * 6}
	report := Room{For: "the report", Dir: dir, Bytes: cache.Bytes}
	g.Expect(Disk(cache).Err()).To(Succeed())
	g.Expect(Disk(cache, report).Err()).To(MatchError(And(
		HavePrefix("the disk is too full"),
		ContainSubstring("the cache"),
		ContainSubstring("the report"),
		ContainSubstring("fix: free some space"),
	)))
}
