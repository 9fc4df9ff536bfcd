package control

import (
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/text/claimid"
	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/internal/text/textfile"
)

const maxSize, version = 1 << 20, "1"

//go:embed controls.yaml
var builtInFile []byte

// BuiltIn returns the frameworks of controls.yaml.
func BuiltIn() []Framework {
	frameworks, err := parse(builtInFile)
	if err != nil {
		panic("controls.yaml: " + err.Error())
	}
	for i := range frameworks {
		frameworks[i].isBuiltIn = true
	}
	return frameworks
}

// Load returns the built-in frameworks, and then those in the user's files.
func Load(paths []string) ([]Framework, error) {
	all := BuiltIn()
	for _, path := range paths {
		text, err := textfile.ReadYAML(path, maxSize)
		if err != nil {
			return nil, err
		}
		frameworks, err := parse(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for _, f := range frameworks {
			if slices.Contains(idsOf(all), f.ID) {
				return nil, fmt.Errorf("%s: there is a framework %s already; give yours another id", path, f.ID)
			}
			all = append(all, f)
		}
	}
	return all, nil
}

// Select keeps the frameworks with those ids, or all of them if there are no ids.
func Select(all []Framework, ids []string) ([]Framework, error) {
	if len(ids) == 0 {
		return all, nil
	}
	for _, id := range ids {
		if !slices.Contains(idsOf(all), id) {
			return nil, fmt.Errorf("there is no framework %q; there are %s", id, strings.Join(idsOf(all), ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(f Framework) bool { return !slices.Contains(ids, f.ID) }), nil
}

func idsOf(frameworks []Framework) (ids []string) {
	for _, f := range frameworks {
		ids = append(ids, f.ID)
	}
	return ids
}

// ClaimsOf lists the claims that the frameworks name, each once.
func ClaimsOf(frameworks []Framework) (ids []string) {
	for _, f := range frameworks {
		for _, c := range f.Controls {
			ids = append(ids, c.Claims...)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

type file struct {
	Version    string
	Frameworks []Framework
}

func (f file) FormatVersion() string { return f.Version }

// The parser's words for our types.
var plainly = strings.NewReplacer(
	"not found in type control.Control", "is unknown; a control has id, summary, shows and claims",
	"not found in type control.Framework", "is unknown; a framework has id, title, source and controls",
	"not found in type control.file", "is unknown; the file has version and frameworks",
	"[]control.Control", "a list of controls", "control.Control", "a control",
	"[]control.Framework", "a list of frameworks", "control.Framework", "a framework",
	"control.file", "a map with the key frameworks", "[]string", "a list of claims")

func parse(text []byte) (frameworks []Framework, err error) {
	documents, err := textfile.DecodeAll[file](text, version, plainly)
	if err != nil {
		return nil, err
	}
	for _, document := range documents {
		for _, f := range document.Frameworks {
			if err := f.tidy(); err != nil {
				return nil, fmt.Errorf("framework %d: %w", len(frameworks)+1, err)
			}
			frameworks = append(frameworks, f)
		}
	}
	if len(frameworks) == 0 {
		return nil, errors.New("it has no frameworks")
	}
	return frameworks, nil
}

var (
	frameworkID = regexp.MustCompile(`^[a-z][a-z0-9.-]{0,63}$`)
	controlID   = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9 ._()-]{0,63}$`)
)

// tidy makes each text one line, and checks it.
func (f *Framework) tidy() error {
	f.ID, f.Title, f.Source = plaintext.Line(f.ID), plaintext.Line(f.Title), plaintext.Line(f.Source)
	switch {
	case !frameworkID.MatchString(f.ID):
		return fmt.Errorf("id is %.100q; it must be a lower-case name such as iso-27001", f.ID)
	case f.Title == "":
		return errors.New("title is missing")
	case f.Source == "":
		return errors.New("source is missing; say who made this mapping")
	case len(f.Controls) == 0:
		return errors.New("it has no controls")
	}
	seen := map[string]bool{}
	for i := range f.Controls {
		c := &f.Controls[i]
		if err := c.tidy(); err != nil {
			return fmt.Errorf("control %d: %w", i+1, err)
		}
		if seen[f.Token(*c)] {
			return fmt.Errorf("control %d: %s is listed twice", i+1, c.ID)
		}
		seen[f.Token(*c)] = true
	}
	return nil
}

func (c *Control) tidy() error {
	c.ID, c.Summary, c.Shows = plaintext.Line(c.ID), plaintext.Line(c.Summary), plaintext.Line(c.Shows)
	switch {
	case !controlID.MatchString(c.ID):
		return fmt.Errorf("id is %.100q; it must have up to 64 letters, digits, spaces and ._()-, as AC-6(10) does", c.ID)
	case c.Summary == "":
		return errors.New("summary is missing")
	}
	seen := map[string]bool{}
	for i, id := range c.Claims {
		id = strings.TrimSpace(id)
		if !claimid.Valid(id) {
			return fmt.Errorf("claims has %.100q; each must be one claim's id, with no wildcard", id)
		}
		if seen[id] {
			return fmt.Errorf("claims has %s twice", id)
		}
		c.Claims[i], seen[id] = id, true
	}
	return nil
}
