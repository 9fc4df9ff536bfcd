package disclose

import (
	"regexp"
	"strings"
)

var (
	// celText matches a comment, a string, or a quote that is never closed.
	celText = regexp.MustCompile(`//.*|(?s:""".*?"""|'''.*?''')|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|["']`)
	// beforeKey is the code before a string that names a field: a patch's path, or an index as in labels["app"].
	beforeKey     = regexp.MustCompile(`(\b(path|from)\s*:\s*|(\.\w+|object|[)\]])\[\??)$`)
	celIdentifier = regexp.MustCompile(`\b[A-Za-z_]\w*`)
)

// namesInCEL returns an expression's identifiers, and the strings that name fields. Other literals may be secrets.
func namesInCEL(expression string) (names []string) {
	end := 0
	for _, at := range celText.FindAllStringIndex(expression, -1) {
		code, text := expression[end:at[0]], expression[at[0]:at[1]]
		if len(text) == 1 {
			return nil // there is no telling code from text
		}
		names = append(names, celIdentifier.FindAllString(code, -1)...)
		if beforeKey.MatchString(code) && !strings.HasPrefix(text, "//") {
			names = append(names, text)
		}
		end = at[1]
	}
	return append(names, celIdentifier.FindAllString(expression[end:], -1)...)
}
