package egress

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/haruspex/haruspex/internal/text/textfile"
)

// This file reads the file of --expect. docs/egress-expect.schema.json is its schema.

const (
	maxExpectSize = 4 << 20
	expectVersion = "1"
)

// state is what an expectation says of a flow.
type state string

const (
	open   state = "open"
	closed state = "closed"
	// undecided accepts a flow that is closed, or whose answer depends on something that is not in the input.
	undecided state = "undecided"
)

var states = []state{open, closed, undecided}

type expectFile struct {
	path    string
	entries []entry
	// othersLine is that of "others: closed", or 0.
	othersLine int
}

// entry is one item of a list of flows.
type entry struct {
	want            state
	line            int
	from, to, ports []string
}

func readExpectFile(path string) (*expectFile, error) {
	text, err := textfile.ReadYAML(path, maxExpectSize)
	if err != nil {
		return nil, err
	}
	root, err := onlyDocument(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, textfile.ExplainYAML(err, text))
	}
	f := &expectFile{path: path}
	if root != nil {
		if err := f.readRoot(root); err != nil {
			return nil, err
		}
	}
	decides := func(e entry) bool { return e.want != undecided }
	if f.othersLine == 0 && !slices.ContainsFunc(f.entries, decides) {
		return nil, fmt.Errorf("%s: it expects nothing; list flows under open or closed", path)
	}
	return f, nil
}

// onlyDocument returns nil for a text that has none.
func onlyDocument(text []byte) (root *yaml.Node, _ error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, err
		}
		if len(document.Content) == 0 || isNull(document.Content[0]) {
			continue
		}
		if root != nil {
			return nil, fmt.Errorf("line %d starts a second document; put all the flows in one", document.Line)
		}
		root = document.Content[0]
	}
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func followed(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func (f *expectFile) errorAt(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", f.path, line, fmt.Errorf(format, args...))
}

// fields returns those of a map, and refuses any but the known ones.
func (f *expectFile) fields(node *yaml.Node, known ...string) (map[string]*yaml.Node, error) {
	if node = followed(node); node.Kind != yaml.MappingNode {
		return nil, f.errorAt(node.Line, "this must be a map with the keys %s", strings.Join(known, ", "))
	}
	fields := map[string]*yaml.Node{}
	for pair := range slices.Chunk(node.Content, 2) {
		switch key := pair[0]; {
		case !slices.Contains(known, key.Value):
			return nil, f.errorAt(key.Line, "the key %.40q is not one of %s", key.Value, strings.Join(known, ", "))
		case fields[key.Value] != nil:
			return nil, f.errorAt(key.Line, "the key %s is there twice", key.Value)
		default:
			fields[key.Value] = followed(pair[1])
		}
	}
	return fields, nil
}

func (f *expectFile) readRoot(root *yaml.Node) error {
	fields, err := f.fields(root, "version", string(open), string(closed), string(undecided), "others")
	if err != nil {
		return err
	}
	if version := fields["version"]; version != nil && version.Value != expectVersion {
		return f.errorAt(version.Line, "its version is %.20q, and this release reads version %s",
			version.Value, expectVersion)
	}
	if others := fields["others"]; others != nil {
		if others.Value != string(closed) {
			return f.errorAt(others.Line, "others can only be closed; leave it out to have other flows go unjudged")
		}
		f.othersLine = others.Line
	}
	for _, want := range states {
		list := fields[string(want)]
		if list == nil || isNull(list) {
			continue
		}
		if list.Kind != yaml.SequenceNode {
			return f.errorAt(list.Line, "%s must be a list of flows", want)
		}
		for _, item := range list.Content {
			if err := f.readEntry(item, want); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *expectFile) readEntry(item *yaml.Node, want state) error {
	fields, err := f.fields(item, "from", "to", "ports")
	if err != nil {
		return err
	}
	if fields["from"] == nil || fields["to"] == nil {
		return f.errorAt(item.Line, "a flow needs both from and to")
	}
	e := entry{want: want, line: item.Line}
	if e.from, err = f.texts(fields["from"], "from"); err != nil {
		return err
	}
	if e.to, err = f.texts(fields["to"], "to"); err != nil {
		return err
	}
	if ports := fields["ports"]; ports != nil {
		if e.ports, err = f.texts(ports, "ports"); err != nil {
			return err
		}
	}
	f.entries = append(f.entries, e)
	return nil
}

// texts reads one value, or a list of them.
func (f *expectFile) texts(node *yaml.Node, key string) (texts []string, _ error) {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode && len(node.Content) > 0 {
		items = node.Content
	}
	for _, item := range items {
		item = followed(item)
		text := strings.Join(strings.Fields(item.Value), " ")
		if item.Kind != yaml.ScalarNode || isNull(item) || text == "" {
			return nil, f.errorAt(item.Line, "%s must be one value, or a list of one or more", key)
		}
		texts = append(texts, text)
	}
	return texts, nil
}
