package manifest

import (
	"fmt"
	"slices"
	"strings"
)

// FieldPath leads from the top of an object to one of its fields. An index into a list is written as "[2]".
type FieldPath []string

func (p FieldPath) child(key string) FieldPath { return append(slices.Clip(p), key) }

func (p FieldPath) item(index int) FieldPath { return p.child(fmt.Sprintf("[%d]", index)) }

func isIndex(step string) bool { return strings.HasPrefix(step, "[") }

// CrossesList says whether the path has an index. A merge patch cannot then reach the field, but a JSON patch can.
func (p FieldPath) CrossesList() bool { return slices.ContainsFunc(p, isIndex) }

// String is such as "spec.workerGroupSpecs[0].template.spec".
func (p FieldPath) String() string { return strings.ReplaceAll(strings.Join(p, "."), ".[", "[") }

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// Pointer is the path as a JSON patch has it, such as "/spec/workerGroupSpecs/0/template/spec".
func (p FieldPath) Pointer() string {
	var pointer strings.Builder
	for _, step := range p {
		if isIndex(step) {
			step = strings.Trim(step, "[]")
		}
		pointer.WriteString("/" + pointerEscapes.Replace(step))
	}
	return pointer.String()
}
