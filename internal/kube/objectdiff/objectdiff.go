// Package objectdiff lists how two decoded JSON objects differ, in the terms that Kubernetes users think in.
package objectdiff

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"
)

// Change is one difference. Before is absent for an addition, and After for a removal.
type Change struct {
	// Path picks list elements by name where they have one: spec.containers[web].image.
	Path   string          `json:"path"`
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
}

// Compare returns no change exactly when the two are equal.
func Compare(before, after map[string]any) []Change { return compare("", before, after) }

func compare(path string, before, after any) []Change {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	switch before := before.(type) {
	case map[string]any:
		if after, ok := after.(map[string]any); ok {
			return compareEntries(before, after, keysOf(before, after), func(key string) string { return Field(path, key) })
		}
	case []any:
		if after, ok := after.([]any); ok {
			return compareLists(path, before, after)
		}
	}
	return []Change{{Path: path, Before: encode(before), After: encode(after)}}
}

func compareEntries(before, after map[string]any, keys []string, pathOf func(key string) string) []Change {
	var changes []Change
	for _, key := range keys {
		old, had := before[key]
		now, has := after[key]
		switch {
		case !had:
			changes = append(changes, Change{Path: pathOf(key), After: encode(now)})
		case !has:
			changes = append(changes, Change{Path: pathOf(key), Before: encode(old)})
		default:
			changes = append(changes, compare(pathOf(key), old, now)...)
		}
	}
	return changes
}

func compareLists(path string, before, after []any) []Change {
	pathOf := func(key string) string { return path + "[" + key + "]" }
	beforeKeys, afterKeys := Names(before), Names(after)
	if beforeKeys == nil || afterKeys == nil {
		beforeKeys, afterKeys = positions(before), positions(after)
	}
	beforeByKey, afterByKey := byKey(beforeKeys, before), byKey(afterKeys, after)
	kept := slices.DeleteFunc(slices.Clone(beforeKeys), func(key string) bool { return !slices.Contains(afterKeys, key) })
	added := slices.DeleteFunc(slices.Clone(afterKeys), func(key string) bool { return slices.Contains(beforeKeys, key) })
	changes := compareEntries(beforeByKey, afterByKey, slices.Concat(beforeKeys, added), pathOf)
	// Order matters, to init containers for one. It goes without saying only when additions come last.
	if !slices.Equal(slices.Concat(kept, added), afterKeys) {
		changes = append(changes, Change{Path: path + " (order)", Before: encode(beforeKeys), After: encode(afterKeys)})
	}
	return changes
}

// Names returns the name of each element, or nil unless all have different ones.
func Names(list []any) []string {
	names := []string{}
	for _, element := range list {
		fields, _ := element.(map[string]any)
		name, _ := fields["name"].(string)
		if name == "" || slices.Contains(names, name) {
			return nil
		}
		names = append(names, name)
	}
	return names
}

func positions(list []any) []string {
	keys := make([]string, len(list))
	for i := range list {
		keys[i] = strconv.Itoa(i)
	}
	return keys
}

func byKey(keys []string, list []any) map[string]any {
	entries := map[string]any{}
	for i, key := range keys {
		entries[key] = list[i]
	}
	return entries
}

func keysOf(before, after map[string]any) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	return slices.Compact(keys)
}

var plainKey = regexp.MustCompile(`^[\w-]+$`)

// Field is the path of a field of the object at path.
func Field(path, key string) string {
	if !plainKey.MatchString(key) {
		return fmt.Sprintf("%s[%q]", path, key)
	}
	return strings.TrimPrefix(path+"."+key, ".")
}

func encode[T any](value T) json.RawMessage {
	encoded, _ := json.Marshal(value) // it was decoded from JSON
	return encoded
}

// String gives the change as lines of a diff, with values in YAML.
func (c Change) String() string {
	var lines []string
	for _, side := range []struct {
		sign  string
		value json.RawMessage
	}{{"-", c.Before}, {"+", c.After}} {
		if side.value == nil {
			continue
		}
		text, _ := yaml.JSONToYAML(side.value)
		value := strings.TrimSuffix(string(text), "\n")
		if nested := side.value[0] == '{' || side.value[0] == '['; nested && len(side.value) > len("{}") {
			value = "\n" + value
		} else {
			value = " " + value
		}
		lines = append(lines, side.sign+" "+c.Path+":"+strings.ReplaceAll(value, "\n", "\n"+side.sign+"   "))
	}
	return strings.Join(lines, "\n")
}
