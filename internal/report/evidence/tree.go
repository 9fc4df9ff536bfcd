// Package evidence reads a claim's evidence without knowing the claim: as a tree, and for the measurements in it.
package evidence

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// MaxNesting is how deep the JSON of a report may go.
const MaxNesting = 64

// Each value costs a Node and a path, so these bound the memory.
const maxSize, maxPathLength = 4 << 20, 200

// CheckNesting takes one pass, and need not be given valid JSON.
func CheckNesting(content []byte) error {
	depth, quoted := 0, false
	for i := 0; i < len(content); i++ {
		switch c := content[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\':
			i++
		case quoted:
		case c == '[' || c == '{':
			if depth++; depth > MaxNesting {
				return fmt.Errorf("is nested more than %d levels deep", MaxNesting)
			}
		case c == ']' || c == '}':
			depth = max(0, depth-1)
		}
	}
	return nil
}

// Node is a JSON value, with its members in their order.
type Node struct {
	// Name is its key in an object. Path leads to it from its arm, as in "pods[0].seen".
	Name, Path string
	Raw        []byte
	Children   []Node
}

// Arm is the trial or the control.
type Arm struct {
	Name string
	Node
}

// Arms returns the trial and the control, or nothing for evidence of another form or of over 4 MiB.
func Arms(content []byte) []Arm {
	var encoded struct{ Trial, Control json.RawMessage }
	if len(content) > maxSize || CheckNesting(content) != nil || json.Unmarshal(content, &encoded) != nil ||
		encoded.Trial == nil || encoded.Control == nil {
		return nil
	}
	arm := func(name string, raw []byte) Arm {
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.UseNumber()
		return Arm{name, parse(decoder, raw, Node{})}
	}
	return []Arm{arm("trial", encoded.Trial), arm("control", encoded.Control)}
}

// parse fills in a node. It is given only valid JSON, so the decoder does not fail.
func parse(decoder *json.Decoder, raw []byte, n Node) Node {
	start := decoder.InputOffset()
	if opening, _ := decoder.Token(); opening == json.Delim('{') || opening == json.Delim('[') {
		for decoder.More() {
			child := Node{Path: n.Path + "[" + strconv.Itoa(len(n.Children)) + "]"}
			if opening == json.Delim('{') {
				key, _ := decoder.Token()
				child.Name = fmt.Sprint(key)
				child.Path = strings.TrimPrefix(n.Path+"."+child.Name, ".")
			}
			if len(child.Path) > maxPathLength {
				child.Path = strings.ToValidUTF8("…"+child.Path[len(child.Path)-maxPathLength/2:], "")
			}
			n.Children = append(n.Children, parse(decoder, raw, child))
		}
		_, _ = decoder.Token()
	}
	n.Raw = bytes.TrimLeft(raw[start:decoder.InputOffset()], " \t\r\n,:")
	return n
}

// Leaf is a value that fits in a table's cell.
type Leaf struct{ Path, Text string }

// Leaves flattens a node. A list of plain values is one leaf.
func (n Node) Leaves() (leaves []Leaf) {
	var plain []string
	for _, child := range n.Children {
		if child.Name == "" && len(child.Children) == 0 {
			plain = append(plain, child.text())
		}
	}
	switch {
	case len(n.Children) == 0:
		return []Leaf{{n.Path, n.text()}}
	case len(plain) == len(n.Children):
		return []Leaf{{n.Path, strings.Join(plain, ", ")}}
	}
	for _, child := range n.Children {
		leaves = append(leaves, child.Leaves()...)
	}
	return leaves
}

func (n Node) text() string {
	var text string
	if n.Raw[0] != '"' || json.Unmarshal(n.Raw, &text) != nil || text == "" {
		return string(n.Raw)
	}
	return text
}
