package cluster

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/haruspex/haruspex/fixtures"
)

// nodeFixtures says where each file of fixtures/node goes.
var nodeFixtures = map[string]string{
	"boot.sh":        "/etc/haruspex/boot.sh",
	"before-init.sh": "/usr/local/sbin/systemd-machine-id-setup",
	"nsswitch.conf":  "/etc/nsswitch.conf",
	"kubelet.conf":   "/etc/systemd/system/kubelet.service.d/05-haruspex.conf",
}

// nodeFiles is the path of a tar file that wrapper.sh unpacks into every node.
func (c *Cluster) nodeFiles() string { return filepath.Join(c.dir, "node.tar") }

// writeNodeFiles packs the fixtures, and the content of more files by their paths in a node.
func (c *Cluster) writeNodeFiles(more map[string]string) error {
	files := maps.Clone(more)
	for name, path := range nodeFixtures {
		content, err := fs.ReadFile(fixtures.Files(), "node/"+name)
		if err != nil {
			return err
		}
		files[path] = string(content)
	}
	// It lists no folder, since the engine would then change those of the image.
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		header := &tar.Header{Name: path[1:], Mode: 0o644, Size: int64(len(files[path])), ModTime: time.Now()}
		if strings.HasPrefix(files[path], "#!") {
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write([]byte(files[path])); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return os.WriteFile(c.nodeFiles(), packed.Bytes(), 0o600)
}
