package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"
	"regexp"

	"sigs.k8s.io/yaml"

	"github.com/haruspex/haruspex/internal/text/textfile"
)

// document is one YAML or JSON document, and the line of its file on which it starts.
type document struct {
	text []byte
	line int
}

var (
	separator    = regexp.MustCompile(`(?m)^(---|\.\.\.)([ \t]|$)`)
	topLevelKind = regexp.MustCompile(`(?m)^kind:\s`)
	// Joining files with cat leaves the byte-order mark of each.
	innerMark = regexp.MustCompile("(?m)^\ufeff")
	newline   = []byte("\n")
)

func split(text []byte) iter.Seq[document] {
	return func(yield func(document) bool) {
		line := 1
		for _, part := range separator.Split(string(innerMark.ReplaceAll(text, nil)), -1) {
			for rest := []byte(part); len(rest) > 0; {
				start := preambleLength(rest)
				end := start + documentLength(rest[start:])
				line += bytes.Count(rest[:start], newline)
				if end > start && !yield(document{text: rest[start:end], line: line}) {
					return
				}
				line += bytes.Count(rest[start:end], newline)
				rest = rest[end:]
			}
		}
	}
}

// preambleLength measures the blank lines, comments and directives at the start of text.
func preambleLength(text []byte) (length int) {
	for {
		// It looks no further than it must: a stream of JSON objects may be one line.
		rest := bytes.TrimLeft(text[length:], " \t")
		if len(rest) > 0 && rest[0] != '\n' && rest[0] != '#' && !bytes.HasPrefix(rest, []byte("%YAML")) {
			return length
		}
		_, rest, more := bytes.Cut(rest, newline)
		length = len(text) - len(rest)
		if !more {
			return length
		}
	}
}

// documentLength cuts JSON objects that follow one another, as jq prints them. Anything else stays whole.
func documentLength(text []byte) int {
	var object json.RawMessage
	if decoder := json.NewDecoder(bytes.NewReader(text)); decoder.Decode(&object) == nil && object[0] == '{' {
		return int(decoder.InputOffset())
	}
	return len(text)
}

// toJSON converts as kubectl does, so `yes` is a boolean and `0644` is octal.
func (d document) toJSON(aliases *textfile.Aliases) ([]byte, error) {
	if json.Valid(d.text) {
		return bytes.TrimSpace(d.text), nil
	}
	if len(topLevelKind.FindAllIndex(d.text, 2)) > 1 { // the last would silently replace the others
		return nil, errors.New("it has the key kind twice; put a line with --- between objects")
	}
	before := *aliases
	encoded, err := convert(d.text, aliases)
	if err != nil {
		// Again behind blank lines, so that the parser counts lines as the file does.
		_, err = convert(append(bytes.Repeat(newline, d.line-1), d.text...), &before)
		return nil, textfile.ExplainYAML(err, d.text)
	}
	return encoded, nil
}

func convert(text []byte, aliases *textfile.Aliases) ([]byte, error) {
	if err := aliases.Check(text); err != nil {
		return nil, err
	}
	return yaml.YAMLToJSON(text)
}
