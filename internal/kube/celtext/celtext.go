// Package celtext tells the code of a CEL expression from its strings and comments.
package celtext

import (
	"regexp"
	"strings"
)

// Piece is some code, and the string literal that follows it. The last piece of an expression has no literal.
type Piece struct{ Code, Literal string }

// notCode matches a comment, a raw string, any other string, or a quote that is never closed.
var notCode = regexp.MustCompile(`//.*` +
	`|\b[bB]?[rR](?:(?s:""".*?"""|'''.*?''')|"[^"\n]*"|'[^'\n]*')` +
	`|(?s:"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?''')|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'` +
	`|["']`)

// Split drops the comments. It returns nil if a string is not closed, since code cannot then be told from text.
func Split(expression string) []Piece {
	var pieces []Piece
	code, end := "", 0
	for _, at := range notCode.FindAllStringIndex(expression, -1) {
		text := expression[at[0]:at[1]]
		code, end = code+expression[end:at[0]], at[1]
		if len(text) == 1 {
			return nil
		}
		if !strings.HasPrefix(text, "//") {
			pieces, code = append(pieces, Piece{code, text}), ""
		}
	}
	return append(pieces, Piece{Code: code + expression[end:]})
}

var (
	spaces  = regexp.MustCompile(`\s+`)
	escapes = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`)
)

// OneLine returns an expression that means the same, with no comment, and no line break outside a raw string.
func OneLine(expression string) string {
	pieces := Split(expression)
	if pieces == nil {
		return expression
	}
	var line strings.Builder
	for _, piece := range pieces {
		literal := piece.Literal
		if isRaw := strings.IndexAny(literal, `"'`) > 0; !isRaw {
			literal = escapes.Replace(literal)
		}
		line.WriteString(spaces.ReplaceAllString(piece.Code, " ") + literal)
	}
	return strings.TrimSpace(line.String())
}
