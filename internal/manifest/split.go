package manifest

import (
	"bytes"
	"encoding/json"
	"iter"
	"regexp"
)

// document is one YAML or JSON document, and the line of its file on which it starts.
type document struct {
	text []byte
	line int
}

var (
	separator = regexp.MustCompile(`(?m)^(---|\.\.\.)([ \t]|#.*|$)`)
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

// endLine adds a missing last line break, as kubectl does. It is part of a block scalar that ends the text.
func endLine(text []byte) []byte {
	if bytes.HasSuffix(text, newline) {
		return text
	}
	return append(text, '\n')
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
