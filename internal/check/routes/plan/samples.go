package plan

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// This file makes up texts that match a regular expression.

const (
	// maxSampleLength keeps nested repeats, such as (a{100}){10}, small.
	maxSampleLength = 500
	// usable are the characters of a class that a sample may have, the preferred first.
	usable = "xaz109XAZ-_./~bcdefghijklmnopqrstuvwy2345678BCDEFGHIJKLMNOPQRSTUVWY=;:@,+$& "
)

// A controller may normalise such a path before it matches it.
var unusualPath = regexp.MustCompile(`//|/\.\.?(/|$)`)

// pathSamples returns paths that match, with each alternative and both ends of each range and repeat.
func pathSamples(expression *regexp.Regexp) (paths []string) {
	for _, sample := range samples(expression) {
		path := "/" + strings.TrimPrefix(sample, "/")
		if expression.MatchString(path) && !unusualPath.MatchString(path) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// valueSamples is pathSamples for a header or a query parameter.
func valueSamples(expression *regexp.Regexp) []string {
	return slices.DeleteFunc(samples(expression), func(value string) bool {
		return value == "" || value != strings.TrimSpace(value) || strings.ContainsFunc(value, unicode.IsControl) ||
			!expression.MatchString(value)
	})
}

// withNearValues adds, for each value, two that have it only as a part.
func withNearValues(values ...string) []string {
	all := slices.Clone(values)
	for _, value := range values {
		all = append(all, value+"x", "x"+value)
	}
	return all
}

func samples(expression *regexp.Regexp) []string {
	tree, _ := syntax.Parse(expression.String(), syntax.Perl) // it has compiled
	return samplesOf(tree)
}

// samplesOf returns at least one. Their number grows only with the length of the expression, so none is cut off.
func samplesOf(node *syntax.Regexp) (texts []string) {
	switch node.Op {
	case syntax.OpLiteral:
		if node.Flags&syntax.FoldCase != 0 {
			return []string{strings.ToLower(string(node.Rune))}
		}
		return []string{string(node.Rune)}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return []string{"x", "/"}
	case syntax.OpCharClass:
		texts = classSamples(node.Rune)
	case syntax.OpCapture, syntax.OpAlternate:
		texts = slices.Concat(samplesOfEach(node.Sub)...)
	case syntax.OpConcat:
		texts = concatenated(node.Sub)
	case syntax.OpQuest:
		texts = repeated(node.Sub[0], 0, 1)
	case syntax.OpStar:
		texts = repeated(node.Sub[0], 0, -1)
	case syntax.OpPlus:
		texts = repeated(node.Sub[0], 1, -1)
	case syntax.OpRepeat:
		texts = repeated(node.Sub[0], node.Min, node.Max)
	}
	var distinct []string
	isTaken := map[string]bool{}
	for _, text := range texts {
		if len(text) <= maxSampleLength && !isTaken[text] {
			distinct, isTaken[text] = append(distinct, text), true
		}
	}
	if distinct == nil {
		return []string{""}
	}
	return distinct
}

// classSamples takes pairs of bounds.
func classSamples(bounds []rune) (texts []string) {
	for _, character := range usable {
		for pair := range slices.Chunk(bounds, 2) {
			isEdge := character == pair[0] || character == pair[1]
			isWide := pair[1]-pair[0] > 26 && strings.ContainsRune("x1-/", character)
			if character >= pair[0] && character <= pair[1] && (isEdge || isWide || texts == nil) {
				texts = append(texts, string(character))
			}
		}
	}
	if texts == nil && len(bounds) > 0 {
		return []string{string(bounds[0])}
	}
	return texts
}

func samplesOfEach(nodes []*syntax.Regexp) (all [][]string) {
	for _, node := range nodes {
		all = append(all, samplesOf(node))
	}
	return all
}

// concatenated varies all the parts together a few times, and then one at a time.
func concatenated(nodes []*syntax.Regexp) (texts []string) {
	parts := samplesOfEach(nodes)
	join := func(choose func(part int) int) {
		var text strings.Builder
		for i, own := range parts {
			text.WriteString(own[choose(i)%len(own)])
		}
		texts = append(texts, text.String())
	}
	const timesTogether = 4
	for turn := range timesTogether {
		join(func(int) int { return turn })
	}
	for varied, own := range parts {
		for turn := range own {
			join(func(part int) int { return turn * oneIf(part == varied) })
		}
	}
	return texts
}

// repeated takes -1 for no upper bound.
func repeated(node *syntax.Regexp, least, most int) (texts []string) {
	own, usual := samplesOf(node), max(least, 1)
	if most < 0 {
		most = usual + 2
	}
	texts = []string{strings.Repeat(own[0], min(usual, most)), strings.Repeat(own[0], least)}
	// The longest mixes the samples, so that .* gives x/x.
	var longest strings.Builder
	for i := range most {
		longest.WriteString(own[i%len(own)])
	}
	texts = append(texts, longest.String())
	for _, other := range own[1:] {
		texts = append(texts, strings.Repeat(other, min(usual, most)))
	}
	return texts
}
