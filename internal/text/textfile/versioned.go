package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/haruspex/haruspex/internal/text/plaintext"
)

// Versioned is a YAML document of a format of ours. It may leave its version out.
type Versioned interface{ FormatVersion() string }

// DecodeAll reads every document strictly. plainly rewords the parser's errors, which name Go types.
func DecodeAll[T Versioned](text []byte, version string, plainly *strings.Replacer) (documents []T, _ error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	for {
		var document T
		err := decoder.Decode(&document)
		switch found := document.FormatVersion(); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case found != "" && found != version:
			return nil, fmt.Errorf("its version is %.20s, and this release reads version %s", plaintext.Line(found), version)
		case err != nil:
			reworded := plainly.Replace(strings.TrimPrefix(err.Error(), "yaml: unmarshal errors:"))
			return nil, ExplainYAML(fmt.Errorf("%.300s", plaintext.Line(reworded)), text)
		}
		documents = append(documents, document)
	}
}
