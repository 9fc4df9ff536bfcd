// Package plaintext keeps text from a cluster or a user from steering a terminal or a CI runner.
package plaintext

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Clean spells out control and text-direction characters, apart from newlines and tabs.
func Clean(text string) string {
	var clean strings.Builder
	for _, r := range text {
		if isActive(r) {
			clean.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
			continue
		}
		clean.WriteRune(r)
	}
	return clean.String()
}

var (
	// GitHub Actions obeys ::error:: at the start of a line, however far it is indented.
	lineCommand = regexp.MustCompile(`(?m)^([\t\p{Z}\p{Cf}]*)::`)
	// It obeys ##[error] anywhere in a line, and so does Azure Pipelines with ##vso[...].
	inlineCommand = regexp.MustCompile(`##((?:vso)?\[)`)
)

// Log is Clean for what is printed. It also spells out a character of anything that a CI runner would obey.
func Log(text string) string {
	text = lineCommand.ReplaceAllString(Clean(text), `$1\x3a:`)
	return inlineCommand.ReplaceAllString(text, `#\x23$1`)
}

// JSON does the work of Log on encoded JSON, with escapes that leave its values as they are.
func JSON(encoded []byte) []byte {
	escaped := make([]byte, 0, len(encoded))
	for _, r := range inlineCommand.ReplaceAllString(string(encoded), `#\u0023$1`) {
		if isActive(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}

func isActive(r rune) bool {
	return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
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

// markdownActive matches what could start markup, a table cell, HTML, a mention or an automatic link.
var markdownActive = regexp.MustCompile("[\\\\`*_\\[\\]<>|~&#!$@]|://|www\\.")

// Markdown is Line for a Markdown page, where the text must stay text.
func Markdown(text string) string {
	return markdownActive.ReplaceAllStringFunc(Line(text), func(match string) string {
		if match == "www." {
			return `www\.`
		}
		return `\` + match
	})
}
