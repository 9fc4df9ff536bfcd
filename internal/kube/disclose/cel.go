package disclose

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/haruspex/haruspex/internal/kube/celtext"
)

var (
	// beforeKey is the code before a string that names a field: a patch's path, or an index as in labels["app"].
	beforeKey = regexp.MustCompile(`(\b(path|from)\s*:\s*|(\.\w+|object|[)\]])\[\??)$`)
	// afterKey is the code after one, as in "app" in object.metadata.labels.
	afterKey = regexp.MustCompile(`^\s*in\s+[\w.?]*(labels|annotations|limits|requests)\b`)
	// beforeValue is the code before a string that a field is set to, or compared with.
	beforeValue = regexp.MustCompile(
		`(?:(\w+)\.\??)?(\w+)(\s*(:|==|!=)\s*|\s+in\s*\[\s*|\.(startsWith|endsWith|contains)\(\s*)$`)
	celIdentifier = regexp.MustCompile(`\b[A-Za-z_]\w*`)
)

// namesInCEL returns an expression's identifiers, and the strings that name fields. Other literals may be secrets.
func namesInCEL(expression string) (names []string) {
	pieces := celtext.Split(expression)
	for i, piece := range pieces {
		names = append(names, celIdentifier.FindAllString(piece.Code, -1)...)
		if piece.Literal != "" && isKey(piece, pieces[i+1]) {
			names = append(names, piece.Literal)
		}
	}
	return names
}

func isKey(piece, next celtext.Piece) bool {
	return beforeKey.MatchString(piece.Code) || afterKey.MatchString(next.Code)
}

// Expression returns a CEL expression on one line. A string in it is shown only where that field's value would be.
func (f *Filter) Expression(expression string) string {
	pieces := celtext.Split(celtext.OneLine(expression))
	if pieces == nil {
		return hidden
	}
	var shown strings.Builder
	var field string
	for i, piece := range pieces {
		if inList := strings.TrimSpace(piece.Code) == ","; !inList {
			field = ""
			if match := beforeValue.FindStringSubmatch(piece.Code); match != nil && !opaqueKeys.Has(match[1]) {
				field = match[2]
			}
		}
		literal := piece.Literal
		if literal != "" && !f.showsLiteral(strings.Trim(literal, `"'`), field, isKey(piece, pieces[i+1])) {
			literal = hidden
		}
		shown.WriteString(piece.Code + literal)
	}
	return shown.String()
}

func (f *Filter) showsLiteral(text, field string, isKey bool) bool {
	switch {
	case isTrivial(text):
		return true
	case f.secrets.occurIn(text):
		return false
	case isKey:
		return true
	case field == "value", f.values[text] && !f.names[text]:
		return false
	case field == "op", harmless.Has(field) && field != "key", strings.HasSuffix(field, "Name"): // a key may be a secret
		return plainText.MatchString(text) && !strings.Contains(text, "://")
	default:
		isEnumeration := unicode.IsUpper(rune(text[0])) && vocabulary().Has(text)
		return isEnumeration || f.names[text]
	}
}
