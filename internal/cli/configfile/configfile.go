// Package configfile reads the files that --config and --scenario name.
// Their keys are the flags of a command, so the two never differ.
package configfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/haruspex/haruspex/internal/text/textfile"
)

const (
	maxSize             = 256 << 10
	versionKey, version = "version", "1"
)

// notSettings are flags that make no sense in a file.
var notSettings = []string{"config", "help", "dry-run"}

// paths are relative to the file.
var paths = []string{
	"kubeconfig", "peer-kubeconfig", "key", "identity-token-file", "waivers", "kind-config", "out", "trace",
	"filename", "values", "exclude",
}

// Format is one kind of file.
type Format struct {
	// Command is such as "run", and Flag is the one with which it takes the file.
	Command, Flag string
	// Keys are all that a file may hold.
	Keys *pflag.FlagSet
}

// Apply sets each of a command's flags that the file has and the command line does not, and returns those as they would
// be typed. Keys that this command has no use for are passed over.
func (f Format) Apply(path string, flags *pflag.FlagSet) (applied []string, err error) {
	text, err := textfile.ReadYAML(path, maxSize)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", f.Flag, err)
	}
	settings, err := f.parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, s := range settings {
		if flags.Lookup(s.name) == nil || flags.Changed(s.name) {
			continue
		}
		for _, value := range s.values {
			if slices.Contains(paths, s.name) {
				value = beside(path, value)
			}
			if err := flags.Set(s.name, value); err != nil {
				return nil, fmt.Errorf("%s: line %d: %s: %w", path, s.line, s.name, cmp.Or(errors.Unwrap(err), err))
			}
			applied = append(applied, "--"+s.name+"="+value)
		}
	}
	return applied, nil
}

func beside(file, path string) string {
	home, err := os.UserHomeDir()
	switch rest, atHome := strings.CutPrefix(path, "~/"); {
	case atHome && err == nil:
		return filepath.Join(home, rest)
	case filepath.IsAbs(path):
		return path
	default:
		return filepath.Join(filepath.Dir(file), path)
	}
}

type setting struct {
	name   string
	values []string
	line   int
}

func (f Format) parse(text []byte) (settings []setting, err error) {
	pairs, err := onlyMap(text)
	if err != nil {
		return nil, err
	}
	// The version comes first: a later one may have other keys.
	at := slices.IndexFunc(pairs, func(pair []*yaml.Node) bool { return pair[0].Value == versionKey })
	if at < 0 {
		return nil, textfile.ExplainYAML(fmt.Errorf("it has no version; add the line `%s: %s`", versionKey, version), text)
	} else if found := wholeNumber(pairs[at][1]); found != version {
		return nil, fmt.Errorf("its version is %.20q, and this release reads version %s", found, version)
	}
	seen := map[string]bool{}
	for _, pair := range pairs {
		s := setting{name: pair[0].Value, line: pair[0].Line}
		switch flag := f.Keys.Lookup(s.name); {
		case seen[s.name]:
			err = errors.New("is there twice")
		case s.name == versionKey:
		case flag == nil || slices.Contains(notSettings, s.name):
			err = textfile.ExplainYAML(errors.New("is an unknown key"+f.suggestion(s.name)), text)
		default:
			s.values, err = valuesOf(pair[1], flag)
			settings = append(settings, s)
		}
		if seen[s.name] = true; err != nil {
			return nil, fmt.Errorf("line %d: %.100q %w", s.line, s.name, err)
		}
	}
	return settings, nil
}

func onlyMap(text []byte) (pairs [][]*yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return pairs, nil
		} else if err != nil {
			return nil, textfile.ExplainYAML(err, text)
		}
		switch root := document.Content[0]; {
		case root.Tag == "!!null":
		case root.Kind != yaml.MappingNode || pairs != nil:
			return nil, textfile.ExplainYAML(fmt.Errorf("line %d: the file must be one map of settings", root.Line), text)
		default:
			pairs = slices.Collect(slices.Chunk(root.Content, 2))
		}
	}
}

func valuesOf(node *yaml.Node, flag *pflag.Flag) (values []string, err error) {
	items := []*yaml.Node{cmp.Or(node.Alias, node)}
	if items[0].Kind == yaml.SequenceNode && isList(flag) {
		items = items[0].Content
	}
	for _, item := range items {
		var truth bool
		switch item = cmp.Or(item.Alias, item); {
		case item.Kind != yaml.ScalarNode:
			return nil, errors.New("must be written as on the command line, and not as a list or a map")
		// An empty kubeconfig or namespace would quietly mean another cluster, or all of it.
		case item.Tag == "!!null" || item.Value == "":
			return nil, errors.New("has no value")
		case flag.Value.Type() == "bool" && item.Decode(&truth) == nil: // which takes yes and no too
			values = append(values, strconv.FormatBool(truth))
		case slices.Contains(integerTypes, flag.Value.Type()):
			values = append(values, wholeNumber(item))
		default:
			values = append(values, strings.TrimSpace(item.Value))
		}
	}
	return values, nil
}

// integerTypes are the types of the flags that take a whole number.
var integerTypes = []string{"int", "int64", "number"}

// wholeNumber takes 2.0 for 2, as the schema does.
func wholeNumber(node *yaml.Node) string {
	return strings.TrimSuffix(strings.TrimSpace(node.Value), ".0")
}

func isList(flag *pflag.Flag) bool {
	_, list := flag.Value.(pflag.SliceValue)
	return list
}

func (f Format) suggestion(key string) string {
	plain := func(name string) string {
		return strings.TrimSuffix(strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(name)), "s")
	}
	hint := "; the keys are the flags of `haruspex " + f.Command + "`"
	f.Keys.VisitAll(func(flag *pflag.Flag) {
		if plain(flag.Name) == plain(key) && flag.Name != key {
			hint = "; it is written " + flag.Name
		}
	})
	return hint
}
