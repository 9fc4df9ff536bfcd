// Package textfile reads the text files that users hand to Haruspex, as their editors saved them.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/haruspex/haruspex/internal/text/interrupt"
)

// Read returns the file as UTF-8 with LF line ends and no byte-order mark.
// A file of more than limit bytes is refused without reading the rest.
func Read(path string, limit int64) ([]byte, error) {
	return interrupt.ReadPath(path, func() ([]byte, error) {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return decode(file, path, limit)
	})
}

// ReadFrom is Read for a stream; name stands for it in errors.
func ReadFrom(r io.Reader, name string, limit int64) ([]byte, error) {
	return interrupt.Read(func() ([]byte, error) { return decode(r, name, limit) })
}

func decode(r io.Reader, name string, limit int64) ([]byte, error) {
	raw, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(raw)) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d KiB", name, limit>>10)
	}
	// Windows PowerShell redirects output as UTF-16 with a byte-order mark.
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(text, []byte("\r"), []byte("\n")), nil
}
