package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// ReadYAML is Read for a file of YAML or JSON that is about to go to a YAML parser.
// Its aliases may stand for another limit bytes, and no more.
func ReadYAML(path string, limit int64) ([]byte, error) {
	text, err := Read(path, limit)
	if err != nil {
		return nil, err
	}
	text = JSONAsYAML(text)
	if err := CheckYAML(text, limit); err != nil {
		return nil, fmt.Errorf("%s: %w", path, ExplainYAML(err, text))
	}
	return text, nil
}

var jsonString = regexp.MustCompile(`"([^"\\]|\\.)*"`)

// JSONAsYAML respells the strings of a JSON text, and leaves any other text as it is. Lines keep their numbers.
// JSON is meant to be YAML, but the parsers refuse \/, surrogate pairs, some raw characters and leading tabs.
func JSONAsYAML(text []byte) []byte {
	if !json.Valid(text) {
		return text
	}
	text = bytes.ReplaceAll(text, []byte("\t"), []byte(" ")) // no JSON string has a raw one
	return jsonString.ReplaceAllFunc(text, func(quoted []byte) []byte {
		var value string
		_ = json.Unmarshal(quoted, &value)     // the whole text is valid
		return strconv.AppendQuote(nil, value) // YAML has all of Go's escapes
	})
}

// CheckYAML refuses text that is not YAML, or whose aliases stand for more than limit bytes together.
// It expands none of them, so its time and memory follow the length of the text.
func CheckYAML(text []byte, limit int64) error {
	tally := aliasTally{limit: limit, anchored: map[*yaml.Node]int64{}}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if _, err := tally.measure(&document); err != nil {
			return err
		}
	}
}

// aliasTally adds up what the aliases of one text stand for.
type aliasTally struct {
	limit, total int64
	// anchored has the size of each anchor that has been measured to its end.
	anchored map[*yaml.Node]int64
}

// measure returns the size that a node would have with its aliases written out.
func (t *aliasTally) measure(node *yaml.Node) (int64, error) {
	if node.Kind == yaml.AliasNode {
		return t.add(node)
	}
	size := int64(len(node.Value) + len(", "))
	for _, child := range node.Content {
		childSize, err := t.measure(child)
		if err != nil {
			return 0, err
		}
		size += childSize
	}
	if node.Anchor != "" {
		t.anchored[node] = size
	}
	return size, nil
}

func (t *aliasTally) add(alias *yaml.Node) (int64, error) {
	size, complete := t.anchored[alias.Alias]
	if !complete {
		return 0, fmt.Errorf("line %d: its aliases expand without end: one is inside its own anchor", alias.Line)
	}
	t.total += size
	if t.total > t.limit {
		return 0, fmt.Errorf("line %d: its aliases expand to more than the limit of %d KiB", alias.Line, t.limit>>10)
	}
	return size, nil
}

// ExplainYAML adds to a YAML parser's error the slip that most often causes it and is hardest to see.
func ExplainYAML(err error, text []byte) error {
	for _, slip := range [][2]string{
		{"\n```", "a Markdown fence (```); remove it"},
		{"\u00a0", "a non-breaking space, as text copied from a web page does; make it a plain one"},
		{"\n\t", "a line indented with a tab; use spaces"},
	} {
		if bytes.Contains(append([]byte("\n"), text...), []byte(slip[0])) {
			return fmt.Errorf("%w (the text has %s)", err, slip[1])
		}
	}
	return err
}
