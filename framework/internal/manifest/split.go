package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"regexp"
	"slices"

	yamlnode "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/haruspex/haruspex/internal/textfile"
)

// document is one YAML or JSON document, and the line of its file on which it starts.
type document struct {
	text []byte
	line int
}

var (
	separator = regexp.MustCompile(`(?m)^(---|\.\.\.)([ \t]|$)`)
	preamble  = regexp.MustCompile(`^(\s*(#|%YAML).*\n|\s*\n)*`)
	// Joining files with cat leaves the byte-order mark of each.
	innerMark = regexp.MustCompile("(?m)^\ufeff")
)

func split(text []byte) iter.Seq[document] {
	return func(yield func(document) bool) {
		text, line := innerMark.ReplaceAll(text, nil), 1
		for len(text) > 0 {
			end, next := len(text), len(text)
			if found := separator.FindIndex(text); found != nil {
				end, next = found[0], found[1]
			}
			for offset, body := range jsonValues(text[:end]) {
				if !yield(document{text: body, line: line + bytes.Count(text[:offset], []byte("\n"))}) {
					return
				}
			}
			text, line = text[next:], line+bytes.Count(text[:next], []byte("\n"))
		}
	}
}

// jsonValues cuts JSON objects that follow one another, as jq prints them. Anything else stays whole.
func jsonValues(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(offset int, body []byte) bool) {
		for offset := 0; offset < len(text); {
			offset += len(preamble.Find(text[offset:]))
			length := len(text) - offset
			var object json.RawMessage
			if decoder := json.NewDecoder(bytes.NewReader(text[offset:])); decoder.Decode(&object) == nil && object[0] == '{' {
				length = int(decoder.InputOffset())
			}
			if length > 0 && !yield(offset, text[offset:offset+length]) {
				return
			}
			offset += length
		}
	}
}

// toJSON converts as kubectl does, so `yes` is a boolean and `0644` is octal.
func (d document) toJSON() ([]byte, error) {
	if json.Valid(d.text) {
		return bytes.TrimSpace(d.text), nil
	}
	if bytes.Contains(d.text, []byte("&")) && expandsTooFar(d.text) {
		return nil, fmt.Errorf("its aliases expand to more than the limit of %d MiB", MaxBytes>>20)
	}
	encoded, err := yaml.YAMLToJSON(d.text)
	if err != nil {
		// Again behind blank lines, so that the parser counts lines as the file does.
		_, err = yaml.YAMLToJSON(append(bytes.Repeat([]byte("\n"), d.line-1), d.text...))
		return nil, textfile.ExplainYAML(err, d.text)
	}
	return encoded, nil
}

func expandsTooFar(text []byte) bool {
	var root yamlnode.Node
	if yamlnode.Unmarshal(text, &root) != nil {
		return false // the conversion says what is wrong
	}
	room := MaxBytes
	var fits func(node *yamlnode.Node, depth int) bool
	fits = func(node *yamlnode.Node, depth int) bool {
		if node.Alias != nil {
			return depth <= MaxDepth && fits(node.Alias, depth+1) // an alias may be inside its own anchor
		}
		room -= len(node.Value) + 1
		return room >= 0 && !slices.ContainsFunc(node.Content, func(child *yamlnode.Node) bool { return !fits(child, depth) })
	}
	return !fits(&root, 0)
}
