package images

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// entry is one file of a layer: a symbolic link, a copy of a file on disk, or the given content.
type entry struct {
	path    string
	mode    fs.FileMode
	link    string
	from    string
	content []byte
}

func program(path, from string) entry { return entry{path: path, mode: 0o755, from: from} }
func text(path, content string) entry {
	return entry{path: path, mode: 0o644, content: []byte(content)}
}
func symlink(path, target string) entry          { return entry{path: path, mode: 0o777, link: target} }
func folder(path string, mode fs.FileMode) entry { return entry{path: path, mode: fs.ModeDir | mode} }

// writeLayer writes entries, and the folders above them, as a tar file in scratch.
func writeLayer(scratch string, entries ...entry) (v1.Layer, error) {
	file, err := os.CreateTemp(scratch, "layer-*.tar")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	buffer := bufio.NewWriterSize(file, 1<<20)
	layer := layerWriter{tar: tar.NewWriter(buffer), written: map[string]bool{".": true}}
	for _, entry := range entries {
		if err := layer.add(entry); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(layer.tar.Close(), buffer.Flush(), file.Close()); err != nil {
		return nil, err
	}
	return openLayer(file.Name())
}

type layerWriter struct {
	tar     *tar.Writer
	written map[string]bool
}

func (w layerWriter) add(e entry) error {
	if parent := path.Dir(e.path); !w.written[parent] {
		if err := w.add(folder(parent, 0o755)); err != nil {
			return err
		}
	}
	w.written[e.path] = true
	header := &tar.Header{Name: e.path, Mode: int64(e.mode.Perm()), Size: int64(len(e.content))}
	var content io.Reader = bytes.NewReader(e.content)
	switch {
	case e.mode.IsDir():
		header.Typeflag, header.Name = tar.TypeDir, e.path+"/"
	case e.link != "":
		header.Typeflag, header.Linkname = tar.TypeSymlink, e.link
	case e.from != "":
		file, err := os.Open(e.from)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		header.Size, content = info.Size(), file
	}
	if err := w.tar.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.Copy(w.tar, content)
	return err
}

// plainLayer is a tar file that stays uncompressed. These images never cross a
// network, and every node would otherwise spend seconds inflating them.
type plainLayer struct {
	path   string
	digest v1.Hash
	size   int64
}

func openLayer(path string) (v1.Layer, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	digest, size, err := v1.SHA256(file)
	return plainLayer{path: path, digest: digest, size: size}, err
}

func (l plainLayer) Digest() (v1.Hash, error)             { return l.digest, nil }
func (l plainLayer) DiffID() (v1.Hash, error)             { return l.digest, nil }
func (l plainLayer) Size() (int64, error)                 { return l.size, nil }
func (l plainLayer) Compressed() (io.ReadCloser, error)   { return os.Open(l.path) }
func (l plainLayer) Uncompressed() (io.ReadCloser, error) { return os.Open(l.path) }
func (l plainLayer) MediaType() (types.MediaType, error)  { return types.DockerUncompressedLayer, nil }
