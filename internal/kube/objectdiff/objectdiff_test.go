package objectdiff

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

func diff(t *testing.T, before, after string) string {
	t.Helper()
	var sides [2]map[string]any
	for i, text := range []string{before, after} {
		NewWithT(t).Expect(yaml.Unmarshal([]byte(text), &sides[i])).To(Succeed())
	}
	var lines []string
	for _, change := range Compare(sides[0], sides[1]) {
		lines = append(lines, change.String())
	}
	return strings.Join(lines, "\n")
}

func TestChangesReadAsADiff(t *testing.T) {
	for _, test := range [][3]string{
		{"a: {b: 1, c: x}", "a: {b: 2}", "- a.b: 1\n+ a.b: 2\n- a.c: x"},
		{"labels: {}", "labels: {example.com/a: '1'}", `+ labels["example.com/a"]: "1"`},
		{"c: [{name: a, image: x}]", "c: [{name: a, image: z}, {name: b, args: [r]}]",
			"- c[a].image: x\n+ c[a].image: z\n+ c[b]:\n+   args:\n+   - r\n+   name: b"},
		{"c: [{name: a}]", "c: [{name: b}, {name: a}]",
			"+ c[b]:\n+   name: b\n- c (order):\n-   - a\n+ c (order):\n+   - b\n+   - a"},
		{"env: [{name: A, value: x}, {name: A}]", "env: [{name: A, value: z}, {name: A}]",
			"- env[0].value: x\n+ env[0].value: z"},
		{"a: null", "b: {}", "- a: null\n+ b: {}"},
	} {
		NewWithT(t).Expect(diff(t, test[0], test[1])).To(Equal(test[2]))
	}
}

// randomValue draws from few shapes, so that two draws are often equal or nearly so.
func randomValue(random *rand.Rand, depth int) any {
	switch kind := random.IntN(3); {
	case depth == 0 || kind == 0:
		return []any{nil, "a", "b", int64(1)}[random.IntN(4)]
	case kind == 1:
		list := []any{}
		for range random.IntN(3) {
			list = append(list, map[string]any{"name": randomValue(random, 0)})
		}
		return list
	default:
		fields := map[string]any{}
		for range random.IntN(3) {
			fields[[]string{"name", "x"}[random.IntN(2)]] = randomValue(random, depth-1)
		}
		return fields
	}
}

func TestThereIsNoChangeExactlyWhenTheObjectsAreEqual(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	equal := 0
	for range 20000 {
		before, after := map[string]any{"v": randomValue(random, 2)}, map[string]any{"v": randomValue(random, 2)}
		same := reflect.DeepEqual(before, after)
		if changes := Compare(before, after); (len(changes) == 0) != same {
			t.Fatalf("%v against %v gives %v", before, after, changes)
		}
		if same {
			equal++
		}
	}
	NewWithT(t).Expect(equal).To(BeNumerically("~", 10000, 9500))
}
