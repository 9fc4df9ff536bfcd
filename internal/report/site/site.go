// Package site turns verified reports into a static site.
package site

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/haruspex/haruspex/internal/report/page"
	"github.com/haruspex/haruspex/internal/report/signing"
	"github.com/haruspex/haruspex/reports"
)

//go:embed index.html.tmpl
var indexTemplate string

// IndexFile is a site's first page. It is written last.
const IndexFile = "index.html"

// NotGenuineError is why a report was refused.
type NotGenuineError struct {
	Dir   string
	Cause error
}

func (e *NotGenuineError) Error() string {
	return e.Dir + " is not a genuine report: " + e.Cause.Error()
}
func (e *NotGenuineError) Unwrap() error { return e.Cause }

// Published sums a site up.
type Published struct {
	// Reports counts a report that was given twice once.
	Reports int
	// Result is that of the badge.
	Result reports.Result
}

// Publish verifies the reports in dirs, and writes the site into out, which must be new or empty.
// After an error, out is as it was.
func Publish(
	ctx context.Context, dirs []string, trust reports.Trust, judge reports.Judge, out string,
) (published Published, err error) {
	out = filepath.Clean(out) // as Save takes it
	entries, err := os.ReadDir(out)
	isNew := errors.Is(err, fs.ErrNotExist)
	if len(entries) > 0 {
		return published, fmt.Errorf(
			"%s is not empty; name a new folder. To keep an earlier site's history, give that site as one of the inputs", out)
	} else if err != nil && !isNew {
		return published, err
	}
	if err := reports.CheckOutside(out); err != nil {
		return published, err
	}
	defer func() {
		if err != nil {
			takeBack(out, isNew)
		}
	}()
	b := builder{out: out, trust: trust, judge: judge, files: reports.Files{}, runs: map[string]*run{}}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.GOMAXPROCS(0)) // some wait for the disk
	for _, dir := range dirs {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return b.add(dir)
		})
	}
	if err := group.Wait(); err != nil {
		return published, err
	}
	return b.finish()
}

func takeBack(out string, isNew bool) {
	for _, name := range []string{"reports", "keys", "badges", badgeFile, IndexFile} {
		_ = os.RemoveAll(filepath.Join(out, name)) // the first error is the news
	}
	if isNew {
		_ = os.Remove(out)
	}
}

type builder struct {
	out   string
	trust reports.Trust
	judge reports.Judge

	mu    sync.Mutex
	files reports.Files
	runs  map[string]*run
}

// add copies what was verified, and not what is in the folder by now. It keeps only what the index shows.
func (b *builder) add(dir string) error {
	verified, err := reports.VerifyWith(dir, b.trust, b.judge)
	if err != nil {
		return &NotGenuineError{dir, err}
	}
	key, err := signing.EncodePublicKey(verified.Key)
	if err != nil {
		return err
	}
	r := newRun(verified)
	sum := sha256.Sum256(slices.Concat(key, verified.Content[reports.ReportFile]))
	r.Dir = fmt.Sprintf("reports/%s-%.8x", r.StartedAt.UTC().Format("20060102-150405"), sum)
	r.Signer = newSigner(verified, key)
	b.mu.Lock()
	_, known := b.runs[r.Dir]
	b.runs[r.Dir] = cmp.Or(b.runs[r.Dir], r)
	if r.Signer.KeyFile != "" {
		b.files[r.Signer.KeyFile] = key
	}
	b.mu.Unlock()
	if known {
		return nil
	}
	return verified.Content.Save(filepath.Join(b.out, r.Dir))
}

func (b *builder) finish() (Published, error) {
	index := newIndex(b.runs)
	b.files[badgeFile] = badge("haruspex", index.Result, index.Note)
	for _, c := range index.Columns {
		b.files[c.Badge] = badge(c.Title, c.Result, c.Note)
	}
	var rendered bytes.Buffer
	if err := page.Must(indexTemplate).Execute(&rendered, index); err != nil {
		return Published{}, err
	}
	if err := b.files.Save(b.out); err != nil {
		return Published{}, err
	}
	return Published{len(b.runs), index.Result}, reports.Files{IndexFile: rendered.Bytes()}.Save(b.out)
}
