package disclose

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/haruspex/haruspex/internal/kube/celtext"
)

var (
	// beforeKey is the code before a string that names a field: an index, as in labels["app"].
	beforeKey = regexp.MustCompile(`(\.\w+|object|[)\]])\[\??$`)
	// beforePath is that before the path of a patch, or of anything else, such as a probe's URL.
	beforePath = regexp.MustCompile(`[{,]\s*(path|from)\s*:\s*$`)
	// brace matches the start of a map or an object, with its type, or the end of one.
	brace = regexp.MustCompile(`([\w.]*)\s*\{|\}`)
	// afterKey is the code after one, as in "app" in object.metadata.labels.
	afterKey = regexp.MustCompile(`^\s*in\s+[\w.?]*(labels|annotations|limits|requests)\b`)
	// beforeAssigned is the code before a string that a field is set to. The colon of a conditional is not that.
	beforeAssigned = regexp.MustCompile(`[{,]\s*\??(\w+)\s*:\s*$`)
	// beforeCompared is the code before one that a field is compared with.
	beforeCompared = regexp.MustCompile(
		`(?:(\w+)\.\??)?(\w+)(\s*(==|!=)\s*|\s+in\s*\[\s*|\.(startsWith|endsWith|contains)\(\s*)$`)
	celIdentifier = regexp.MustCompile(`\b[A-Za-z_]\w*`)
)

// namesInCEL returns an expression's identifiers, and the strings that name fields. Other literals may be secrets.
func namesInCEL(expression string) (names []string) {
	pieces := celtext.Split(expression)
	isKey := keysAmong(pieces)
	for i, piece := range pieces {
		names = append(names, celIdentifier.FindAllString(piece.Code, -1)...)
		if isKey[i] {
			names = append(names, piece.Literal)
		}
	}
	return names
}

// keysAmong says of each piece whether its string names a field.
func keysAmong(pieces []celtext.Piece) []bool {
	isKey := make([]bool, len(pieces))
	var enclosing []string
	for i, piece := range pieces {
		for _, match := range brace.FindAllStringSubmatch(piece.Code, -1) {
			if match[0] != "}" {
				enclosing = append(enclosing, match[1])
			} else if len(enclosing) > 0 {
				enclosing = enclosing[:len(enclosing)-1]
			}
		}
		inPatch := len(enclosing) > 0 && enclosing[len(enclosing)-1] == "JSONPatch"
		isKey[i] = piece.Literal != "" && (inPatch && beforePath.MatchString(piece.Code) ||
			beforeKey.MatchString(piece.Code) || afterKey.MatchString(pieces[i+1].Code))
	}
	return isKey
}

// fieldBefore returns the field that the string after this code is set to or compared with, or "".
func fieldBefore(code string) string {
	if match := beforeAssigned.FindStringSubmatch(code); match != nil {
		return match[1]
	}
	if match := beforeCompared.FindStringSubmatch(code); match != nil && !opaqueKeys.Has(match[1]) {
		return match[2]
	}
	return ""
}

// Expression returns a CEL expression on one line. A string in it is shown only where that field's value would be.
func (f *Filter) Expression(expression string) string {
	pieces := celtext.Split(celtext.OneLine(expression))
	if pieces == nil {
		return hidden
	}
	var shown strings.Builder
	var field string
	isKey := keysAmong(pieces)
	for i, piece := range pieces {
		if inList := strings.TrimSpace(piece.Code) == ","; !inList {
			field = fieldBefore(piece.Code)
		}
		literal := piece.Literal
		if literal != "" && !f.showsLiteral(strings.Trim(literal, `"'`), field, isKey[i]) {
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
