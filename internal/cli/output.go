package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/haruspex/haruspex/internal/text/plaintext"
)

// format is the value of -o.
type format struct{ json bool }

func formatFlag(cmd *cobra.Command) *format {
	f := &format{}
	cmd.Flags().VarP(f, "output", "o", "text or json")
	complete(cmd, "output", oneOf("text", "json"))
	return f
}

func (*format) Type() string { return "format" }

func (f *format) String() string {
	if f.json {
		return "json"
	}
	return "text"
}

func (f *format) Set(value string) error {
	if f.json = value == "json"; f.String() != value {
		return errors.New("it must be text or json")
	}
	return nil
}

func printJSON[T any](cmd *cobra.Command, value T) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := cmd.OutOrStdout().Write(plaintext.JSON(text.Bytes()))
	return err
}

func printYAML[T any](cmd *cobra.Command, documents ...T) error {
	for _, document := range documents {
		text, err := sigsyaml.Marshal(document)
		if err == nil {
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "---\n%s", text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
