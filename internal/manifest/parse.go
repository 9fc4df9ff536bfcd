package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"unicode"

	yamlnodes "go.yaml.in/yaml/v3"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/haruspex/haruspex/internal/text/textfile"
)

// parsed is a document that is not empty, with its content.
type parsed struct {
	document
	// source is such as "pods.yaml:12 (document 2)".
	source string
	value  any
	// size is what it counts towards MaxBytes.
	size int
	// repeated is set if a key is there twice. value has the last one.
	repeated *repeatedKey
}

// fields is nil unless the document is a mapping.
func (p parsed) fields() map[string]any {
	fields, _ := p.value.(map[string]any)
	return fields
}

// parse returns the documents of a file. It refuses repeated keys.
func (r *Reader) parse(name string, text []byte) ([]parsed, error) {
	documents, err := r.parseLeniently(name, text)
	if err != nil {
		return nil, err
	}
	return documents, refuseRepeatedKeys(documents)
}

func refuseRepeatedKeys(documents []parsed) error {
	for _, document := range documents {
		if document.repeated != nil {
			return fmt.Errorf("%s: %s", document.source, document.repeated)
		}
	}
	return nil
}

func (r *Reader) parseLeniently(name string, text []byte) ([]parsed, error) {
	var documents []parsed
	for document := range split(text) {
		source := fmt.Sprintf("%s:%d (document %d)", name, document.line, len(documents)+1)
		one, err := r.parseDocument(document, source)
		if err != nil {
			return nil, err
		}
		if one.value != nil {
			documents = append(documents, one)
		}
	}
	return documents, nil
}

func (r *Reader) parseDocument(d document, source string) (parsed, error) {
	r.aliases.Limit = int64(r.scaled(MaxBytes))
	p := parsed{document: d, source: source}
	encoded, mayRepeat, err := d.toJSON(&r.aliases)
	if err != nil {
		return p, fmt.Errorf("%s: %w", source, err)
	}
	p.size = max(len(encoded), len(d.text))
	repeats, err := kjson.UnmarshalStrict(encoded, &p.value, kjson.DisallowDuplicateFields)
	if err != nil {
		return p, fmt.Errorf("%s: it has a number that is out of range", source) // the text is valid JSON
	}
	if mayRepeat || len(repeats) > 0 {
		p.repeated = findRepeatedKey(d.tree(), nil, d.line-1)
	}
	if p.repeated == nil && len(repeats) > 0 { // JSON that the YAML parser cannot read
		return p, fmt.Errorf("%s: %w", source, repeats[0])
	}
	return p, nil
}

// toJSON converts as kubectl does, so `yes` is a boolean and `0644` is octal.
func (d document) toJSON(aliases *textfile.Aliases) (encoded []byte, mayRepeat bool, err error) {
	if json.Valid(d.text) {
		return d.text, false, nil
	}
	before := *aliases
	encoded, mayRepeat, err = convert(d.text, aliases)
	if err != nil {
		// Again behind blank lines, so that the parser counts lines as the file does.
		_, _, err = convert(append(bytes.Repeat(newline, d.line-1), d.text...), &before)
		return nil, false, textfile.ExplainYAML(err, d.text)
	}
	if d.hasUnreadText() {
		return nil, false, errors.New("there is more text after its end; " +
			"check the indentation, and put a line with --- between objects")
	}
	return encoded, mayRepeat, nil
}

func convert(text []byte, aliases *textfile.Aliases) (encoded []byte, mayRepeat bool, err error) {
	if err := aliases.Check(text); err != nil {
		return nil, false, err
	}
	if encoded, err := yaml.YAMLToJSONStrict(text); err == nil {
		return encoded, false, nil
	}
	// The strict parser also refuses a key that overrides one from a merge (<<), which YAML allows.
	encoded, err = yaml.YAMLToJSON(text)
	return encoded, true, err
}

// hasUnreadText finds what follows a closing brace or an indented mapping. The parser stops there with no error.
func (d document) hasUnreadText() bool {
	const rareLineBreaks = "\u0085\u2028\u2029" // split does not see a --- between these
	if unicode.IsLetter(rune(d.text[0])) && !bytes.ContainsAny(d.text, rareLineBreaks) {
		return false
	}
	decoder := yamlnodes.NewDecoder(bytes.NewReader(d.text))
	var node yamlnodes.Node
	return decoder.Decode(&node) == nil && !errors.Is(decoder.Decode(&node), io.EOF)
}

// tree has the lines that JSON has lost. It is empty if the text cannot be read as YAML.
func (d document) tree() *yamlnodes.Node {
	var root yamlnodes.Node
	if yamlnodes.Unmarshal(d.text, &root) != nil || len(root.Content) == 0 {
		return &yamlnodes.Node{}
	}
	return root.Content[0]
}

// lineFinder returns the line of a field, or of the nearest one above it that is written out.
type lineFinder func(FieldPath) int

func (d document) lines() lineFinder {
	tree := sync.OnceValue(d.tree)
	return func(path FieldPath) int {
		node, line := tree(), 1
		for _, step := range path {
			start, value := childNode(node, step)
			if value == nil {
				break
			}
			node, line = value, start.Line
		}
		return d.line - 1 + line
	}
}

// childNode returns a key and its value, or an item twice.
func childNode(node *yamlnodes.Node, step string) (start, value *yamlnodes.Node) {
	if node.Kind == yamlnodes.SequenceNode {
		if i, err := strconv.Atoi(strings.Trim(step, "[]")); err == nil && i >= 0 && i < len(node.Content) {
			return node.Content[i], node.Content[i]
		}
		return nil, nil
	}
	for i := 0; i+1 < len(node.Content); i += 2 {
		if node.Content[i].Value == step {
			return node.Content[i], node.Content[i+1]
		}
	}
	return nil, nil
}

// repeatedKey is a key that one mapping has twice.
type repeatedKey struct {
	path          FieldPath
	first, second int
}

// joinsObjects says whether a whole object is lost.
func (k *repeatedKey) joinsObjects() bool { return k.path.String() == "kind" }

func (k *repeatedKey) String() string {
	text := fmt.Sprintf("it has the key %.200s twice, on lines %d and %d", k.path, k.first, k.second)
	if k.joinsObjects() {
		return text + "; put a line with --- between objects"
	}
	return text
}

func findRepeatedKey(node *yamlnodes.Node, path FieldPath, linesBefore int) *repeatedKey {
	if node.Kind == yamlnodes.SequenceNode {
		for i, item := range node.Content {
			if found := findRepeatedKey(item, path.item(i), linesBefore); found != nil {
				return found
			}
		}
		return nil
	}
	var found *repeatedKey
	lines := map[string]int{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key := node.Content[i]
		line := linesBefore + key.Line
		if first, seen := lines[key.Value]; seen && key.Tag != "!!merge" {
			repeated := &repeatedKey{path: path.child(key.Value), first: first, second: line}
			if repeated.joinsObjects() {
				return repeated
			}
			if found == nil {
				found = repeated
			}
		}
		lines[key.Value] = line
		if found == nil {
			found = findRepeatedKey(node.Content[i+1], path.child(key.Value), linesBefore)
		}
	}
	return found
}
