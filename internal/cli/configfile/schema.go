package configfile

import (
	"encoding/json"
	"slices"

	"github.com/spf13/pflag"
)

// Schema is the part of JSON Schema that the file needs.
type Schema struct {
	Dialect              string            `json:"$schema,omitempty"`
	Description          string            `json:"description,omitempty"`
	Type                 []string          `json:"type,omitempty"`
	Const                json.Number       `json:"const,omitempty"`
	Items                *Schema           `json:"items,omitempty"`
	Required             []string          `json:"required,omitempty"`
	AdditionalProperties *bool             `json:"additionalProperties,omitempty"`
	Properties           map[string]Schema `json:"properties,omitempty"`
}

// Schema describes the format.
func (f Format) Schema() Schema {
	schema := Schema{
		Dialect:              "https://json-schema.org/draft/2020-12/schema",
		Description:          "The file of `haruspex " + f.Command + " --" + f.Flag + "`.",
		Type:                 []string{"object"},
		Required:             []string{versionKey},
		AdditionalProperties: new(false),
		Properties:           map[string]Schema{versionKey: {Const: version}},
	}
	f.Keys.VisitAll(func(flag *pflag.Flag) {
		property := Schema{Type: []string{"string", "number"}}
		switch _, property.Description = pflag.UnquoteUsage(flag); {
		case flag.Value.Type() == "bool":
			property.Type = []string{"boolean"}
		case slices.Contains(integerTypes, flag.Value.Type()):
			property.Type = []string{"integer"}
		}
		if isList(flag) {
			property.Type, property.Items = []string{"array", "string"}, &Schema{Type: []string{"string"}}
		}
		if !slices.Contains(notSettings, flag.Name) {
			schema.Properties[flag.Name] = property
		}
	})
	return schema
}
