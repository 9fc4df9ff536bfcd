package incluster

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/haruspex/haruspex/internal/text/progress"
)

// Delivery is the value of --deliver: how a report leaves a pod, whose files go when it ends.
type Delivery string

// The deliveries.
const (
	ToLog      Delivery = "log"
	ToSonobuoy Delivery = "sonobuoy"
)

const sonobuoyVariable = "SONOBUOY_RESULTS_DIR"

// Check refuses a delivery that could not be made. The zero value is none.
func (d Delivery) Check() error {
	switch {
	case d != "" && d != ToLog && d != ToSonobuoy:
		return fmt.Errorf("--deliver is %q; it must be log or sonobuoy", d)
	case d == ToSonobuoy && os.Getenv(sonobuoyVariable) == "":
		return errors.New("--deliver sonobuoy is for a plugin, to which Sonobuoy gives " + sonobuoyVariable)
	}
	return nil
}

// Make hands on the report in dir, as a compressed tar file.
func (d Delivery) Make(dir string, display *progress.Display) error {
	if d == "" {
		return nil
	}
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	if err := errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), compressor.Close()); err != nil {
		return err
	}
	if d == ToLog {
		const bytesPerLine = 3 << 10 // a multiple of three needs no padding
		for part := range slices.Chunk(packed.Bytes(), bytesPerLine) {
			display.Printf("archive: %s", base64.StdEncoding.EncodeToString(part))
		}
		return nil
	}
	// Sonobuoy's worker waits for a file called done, and sends the one that it names.
	results := os.Getenv(sonobuoyVariable)
	file := filepath.Join(results, "haruspex.tar.gz")
	if err := os.WriteFile(file, packed.Bytes(), 0o644); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(results, "done"), []byte(file), 0o644)
}
