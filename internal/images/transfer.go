package images

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/haruspex/haruspex/internal/host"
	"github.com/haruspex/haruspex/internal/text/progress"
)

const (
	// nameAnnotation is where `ctr images import` looks for a name, and refAnnotation where other tools do.
	nameAnnotation, refAnnotation = "io.containerd.image.name", "org.opencontainers.image.ref.name"
	maxSavedBytes, maxSavedFiles  = 8 << 30, 1000
)

// Save writes a new tar file with an OCI layout.
func (set Set) Save(file, scratch string) error {
	folder, err := layout.Write(scratch, empty.Index)
	if err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(set)) {
		names := map[string]string{nameAnnotation: "localhost/" + path, refAnnotation: "localhost/" + path}
		if err := folder.AppendIndex(set[path], layout.WithAnnotations(names)); err != nil {
			return err
		}
	}
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(out)
	if err := errors.Join(archive.AddFS(os.DirFS(scratch)), archive.Close(), out.Close()); err != nil {
		return errors.Join(err, os.Remove(file))
	}
	return nil
}

// LoadSet reads what Save wrote. The set is good for as long as scratch is.
func LoadSet(file, scratch string) (Set, error) {
	set, err := loadSet(file, scratch)
	if err != nil && !errors.Is(err, syscall.ENOSPC) && host.Exists(file) {
		err = fmt.Errorf("%s is not a whole file from `haruspex images save`: %w", file, err)
	}
	return set, err
}

func loadSet(file, scratch string) (Set, error) {
	if err := unpackTar(file, scratch); err != nil {
		return nil, err
	}
	all, err := layout.ImageIndexFromPath(scratch)
	if err != nil {
		return nil, errors.New("it has no index.json")
	}
	manifest, err := all.IndexManifest()
	if err != nil {
		return nil, err
	}
	set := Set{}
	for _, entry := range manifest.Manifests {
		path, ours := strings.CutPrefix(entry.Annotations[nameAnnotation], "localhost/haruspex/")
		if !ours {
			return nil, fmt.Errorf("it has the image %.100q", entry.Annotations[nameAnnotation])
		}
		if set["haruspex/"+path], err = all.ImageIndex(entry.Digest); err != nil {
			return nil, err
		}
	}
	if len(set) == 0 {
		return nil, errors.New("it has no image")
	}
	return set, nil
}

func unpackTar(file, dir string) error {
	in, err := os.Open(file)
	if err != nil {
		return err
	}
	defer in.Close()
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var source io.Reader
	if source, err = gzip.NewReader(in); err != nil { // people compress what they carry across an air gap
		if _, err := in.Seek(0, io.SeekStart); err != nil {
			return err
		}
		source = in
	}
	archive, room := tar.NewReader(source), int64(maxSavedBytes)
	for count := 0; ; count++ {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		room -= header.Size
		if room < 0 || count >= maxSavedFiles {
			return fmt.Errorf("it is over the limit of %d files or %d GiB", maxSavedFiles, maxSavedBytes>>30)
		}
		if header.Typeflag == tar.TypeReg {
			if err := unpackFile(root, header.Name, archive); err != nil {
				return err
			}
		}
	}
}

func unpackFile(root *os.Root, name string, content io.Reader) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	out, err := root.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	return errors.Join(err, out.Close())
}

// Push logs in as docker and podman do.
func (set Set) Push(ctx context.Context, registry string, display *progress.Display) error {
	for _, path := range slices.Sorted(maps.Keys(set)) {
		reference := strings.TrimSuffix(registry, "/") + "/" + path
		tag, err := name.NewTag(reference)
		if err != nil {
			return err
		}
		if err := display.Step("push "+reference, func(*progress.Task) error {
			return remote.WriteIndex(tag, set[path], remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
		}); err != nil {
			return fmt.Errorf("cannot push %s: %w", reference, err)
		}
	}
	return nil
}
