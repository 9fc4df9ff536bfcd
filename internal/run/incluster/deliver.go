package incluster

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"slices"

	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// Delivery is the value of --deliver: how a report leaves a pod, whose files go when it ends.
type Delivery string

// The deliveries.
const (
	ToLog      Delivery = "log"
	ToSonobuoy Delivery = "sonobuoy"
)

// Sonobuoy's worker waits for doneFile in the folder of that variable, and sends the file that it names.
const sonobuoyVariable, doneFile = "SONOBUOY_RESULTS_DIR", "done"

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
	return handToSonobuoy("haruspex.tar.gz", packed.Bytes())
}

// Fail tells Sonobuoy why a run ended with no report. Otherwise it waits five minutes, and then shows no cause.
func (d Delivery) Fail(cause error) error {
	results := os.Getenv(sonobuoyVariable)
	if d != ToSonobuoy || cause == nil || results == "" {
		return nil
	}
	if _, err := os.Stat(filepath.Join(results, doneFile)); err == nil {
		return nil
	}
	return handToSonobuoy(reports.JUnitFile, fmt.Appendf(nil,
		`<testsuite name="haruspex" tests="1" errors="1"><testcase name="run"><error>%s</error></testcase></testsuite>`,
		html.EscapeString(plaintext.Clean(cause.Error()))))
}

func handToSonobuoy(name string, content []byte) error {
	results := os.Getenv(sonobuoyVariable)
	file := filepath.Join(results, name)
	if err := os.WriteFile(file, content, 0o644); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(results, doneFile), []byte(file), 0o644)
}
