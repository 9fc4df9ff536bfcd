package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
)

// Aliases adds up what the YAML aliases of one or more texts stand for.
type Aliases struct {
	// Limit is in bytes.
	Limit int64

	total int64
	// anchored has the size of each anchor that has been measured to its end.
	anchored map[*yaml.Node]int64
}

// Check refuses a text whose aliases take the total over the limit, or cannot be measured because it is not YAML.
// It expands none of them, so its time and memory follow the length of the text.
func (a *Aliases) Check(text []byte) error {
	if !bytes.Contains(text, []byte("*")) {
		return nil
	}
	a.anchored = map[*yaml.Node]int64{}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if _, err := a.measure(&document); err != nil {
			return err
		}
	}
}

// measure returns the size that a node would have with its aliases written out.
func (a *Aliases) measure(node *yaml.Node) (int64, error) {
	if node.Kind == yaml.AliasNode {
		return a.add(node)
	}
	size := int64(len(node.Value) + len(", "))
	for _, child := range node.Content {
		childSize, err := a.measure(child)
		if err != nil {
			return 0, err
		}
		size += childSize
	}
	if node.Anchor != "" {
		a.anchored[node] = size
	}
	return size, nil
}

func (a *Aliases) add(alias *yaml.Node) (int64, error) {
	size, complete := a.anchored[alias.Alias]
	if !complete {
		return 0, fmt.Errorf("its aliases expand without end: *%.40s is inside its own anchor", alias.Value)
	}
	a.total += size
	if a.total > a.Limit {
		return 0, fmt.Errorf("its aliases expand to more than the limit of %d KiB, at *%.40s", a.Limit>>10, alias.Value)
	}
	return size, nil
}
