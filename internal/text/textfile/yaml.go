package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
)

// ReadYAML is Read for a file of YAML or JSON that is about to go to a YAML parser.
// Its aliases may stand for another limit bytes, and no more.
func ReadYAML(path string, limit int64) ([]byte, error) {
	text, err := Read(path, limit)
	if err != nil {
		return nil, err
	}
	text = jsonAsYAML(text)
	aliases := Aliases{Limit: limit}
	if err := aliases.Check(text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, ExplainYAML(err, text))
	}
	return text, nil
}

var jsonString = regexp.MustCompile(`"([^"\\]|\\.)*"(\s*:)?`)

// jsonAsYAML respells the strings of a JSON text, and leaves any other text as it is. Lines keep their numbers.
// JSON is meant to be YAML, but the parsers refuse \/, surrogate pairs, some raw characters, leading tabs
// and a line break after a key.
func jsonAsYAML(text []byte) []byte {
	if !json.Valid(text) {
		return text
	}
	text = bytes.ReplaceAll(text, []byte("\t"), []byte(" ")) // no JSON string has a raw one
	return jsonString.ReplaceAllFunc(text, func(match []byte) []byte {
		end := bytes.LastIndexByte(match, '"') + 1
		var value string
		_ = json.Unmarshal(match[:end], &value)    // the whole text is valid
		respelt := strconv.AppendQuote(nil, value) // YAML has all of Go's escapes
		if space, isKey := bytes.CutSuffix(match[end:], []byte(":")); isKey {
			return append(append(respelt, ':'), space...)
		}
		return respelt
	})
}

// quotingErrors are the parser's errors that repeat a value, such as a password that starts with * and has no quotes.
var quotingErrors = []struct {
	pattern *regexp.Regexp
	instead string
}{
	{regexp.MustCompile(`(?s)unknown anchor .*`), "an alias has no anchor; a value that starts with * needs quotes"},
	{regexp.MustCompile(`(?s)(invalid|unsupported) map key.*`), "a key is not text; text that starts with { needs quotes"},
	{regexp.MustCompile("(?s)cannot decode (\\S+) `.*` as a "), "cannot decode $1 as a "},
}

func withoutValue(err error) error {
	for _, quoting := range quotingErrors {
		if quoting.pattern.MatchString(err.Error()) {
			return errors.New(quoting.pattern.ReplaceAllString(err.Error(), quoting.instead))
		}
	}
	return err
}

// ExplainYAML adds to a YAML parser's error the slip that most often causes it and is hardest to see.
// It takes out any value that the parser quoted.
func ExplainYAML(err error, text []byte) error {
	err = withoutValue(err)
	for _, slip := range [][2]string{
		{"\n```", "a Markdown fence (```); remove it"},
		{"\u00a0", "a non-breaking space, as text copied from a web page does; make it a plain one"},
		{"\n//", "a comment that starts with //; remove it"},
		{"\n\t", "a line indented with a tab; use spaces"},
	} {
		if bytes.Contains(append([]byte("\n"), text...), []byte(slip[0])) {
			return fmt.Errorf("%w (the text has %s)", err, slip[1])
		}
	}
	return err
}
