// Package plaintext keeps text from a cluster or a user from steering a terminal.
package plaintext

import (
	"strconv"
	"strings"
	"unicode"
)

// Clean spells out control and text-direction characters, apart from newlines and tabs.
func Clean(text string) string {
	var clean strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			clean.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
			continue
		}
		clean.WriteRune(r)
	}
	return clean.String()
}

// Line is Clean with every run of white space made one space.
func Line(text string) string { return Clean(strings.Join(strings.Fields(text), " ")) }

// Short is Line, cut to at most limit bytes and an ellipsis.
func Short(text string, limit int) string {
	if text = Line(text); len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return text
}
