package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"helm.sh/helm/v3/pkg/chartutil"
)

// readValues merges the values files, the first time that it is called.
func (r *Reader) readValues() error {
	if r.values != nil {
		return nil
	}
	merged := map[string]any{}
	maps.Copy(merged, r.Charts.Values)
	for _, path := range r.Charts.ValuesFiles {
		name, text, err := r.readText(path)
		if err != nil {
			return err
		}
		documents, err := r.parseLeniently(name, text)
		if err != nil {
			return err
		}
		r.Sources = append(r.Sources, Source{Path: name, Form: Values})
		for _, document := range documents {
			if document.fields() == nil {
				return fmt.Errorf("%s: is not a mapping of names to values", document.source)
			}
			if deeperThan(document.value, MaxDepth) {
				return fmt.Errorf("%s: is nested deeper than the limit of %d levels", document.source, MaxDepth)
			}
			r.passOverRepeatedKey(document, name)
			merged, err = callLibrary(func() (map[string]any, error) { return mergeValues(document.fields(), merged) })
			if err != nil {
				return fmt.Errorf("%s: %w", document.source, err)
			}
		}
	}
	r.values = merged
	return nil
}

// mergeValues goes by way of JSON, because Helm gives templates every number as a float64.
func mergeValues(later, earlier map[string]any) (map[string]any, error) {
	encoded, err := json.Marshal(later)
	if err != nil {
		return nil, err
	}
	var values map[string]any
	if err := json.Unmarshal(encoded, &values); err != nil {
		return nil, err
	}
	return chartutil.MergeTables(values, earlier), nil
}

// checkValues applies each chart's values.schema.json as Helm does, but follows no reference out of the file.
func (r *Reader) checkValues(charts []placedChart) error {
	for _, c := range charts {
		if c.Schema == nil {
			continue
		}
		path := filepath.Join(c.folder, chartutil.SchemafileName)
		schema, err := compileSchema(c.Schema)
		if _, isRemote := errors.AsType[*jsonschema.LoadURLError](err); isRemote {
			r.passOver(path, "a schema that refers to a URL, so the values were not checked against it")
			continue
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		failure, failed := errors.AsType[*jsonschema.ValidationError](schema.Validate(c.values))
		if failed {
			return fmt.Errorf("%s: %s", path, brokenRule(failure))
		}
	}
	return nil
}

func compileSchema(text []byte) (*jsonschema.Schema, error) {
	const address = "file:///" + chartutil.SchemafileName
	content, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // for no scheme at all
	if err := compiler.AddResource(address, content); err != nil {
		return nil, err
	}
	return compiler.Compile(address)
}

// brokenRule names the place and the rule. The validator's own message quotes the value.
func brokenRule(failure *jsonschema.ValidationError) string {
	for len(failure.Causes) > 0 {
		failure = failure.Causes[0]
	}
	place := strings.Join(append([]string{".Values"}, failure.InstanceLocation...), ".")
	switch broken := failure.ErrorKind.(type) {
	case *kind.Required:
		return fmt.Sprintf("%s needs %s", place, strings.Join(broken.Missing, ", "))
	case *kind.AdditionalProperties:
		return fmt.Sprintf("%s cannot have %s", place, strings.Join(broken.Properties, ", "))
	case *kind.Type:
		return fmt.Sprintf("%s is of type %s, and must be of type %s", place, broken.Got, strings.Join(broken.Want, " or "))
	default:
		return fmt.Sprintf("%s breaks the rule %q", place, strings.Join(broken.KeywordPath(), "/"))
	}
}

// hideValues takes the chart's values out of a message, which a template may have written.
func hideValues(message string, values map[string]any) string {
	texts := textsIn(values, nil)
	slices.SortFunc(texts, func(a, b string) int { return len(b) - len(a) })
	for _, text := range texts {
		if strings.Contains(message, text) {
			// A word after a dot is the name of a field, and one inside another word is chance.
			alone := regexp.MustCompile(`(^|[^\w.])` + regexp.QuoteMeta(strings.ToValidUTF8(text, "")) + `($|\W)`)
			message = alone.ReplaceAllString(message, "$1(hidden)$2")
		}
	}
	return message
}

// textsIn leaves out the shortest, which are in any sentence.
func textsIn(value any, texts []string) []string {
	switch value := value.(type) {
	case map[string]any:
		for _, field := range value {
			texts = textsIn(field, texts)
		}
	case []any:
		for _, item := range value {
			texts = textsIn(item, texts)
		}
	case string:
		if text := strings.TrimSpace(value); len(text) >= 4 {
			quoted := strconv.Quote(text) // as %q and the quote function write it
			texts = append(texts, text, quoted[1:len(quoted)-1])
		}
	}
	return texts
}
