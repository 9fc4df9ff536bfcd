package disclose

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/haruspex/haruspex/internal/exit"
)

const hidden = "(hidden)"

var (
	// The API server repeats the expression that failed, and the line that did not compile.
	quotedExpression = regexp.MustCompile(`(?s)expression '.*' (resulted in error)`)
	quotedLine       = regexp.MustCompile(`\n \| .*`)

	// A term is shown or hidden as a whole: all between two spaces, but for those inside double quotes.
	termPattern = regexp.MustCompile(`(?:"(?:[^"\\]|\\.)*"|\S)+`)
	wordPattern = regexp.MustCompile(`[\w-]+`)
	plainTerm   = regexp.MustCompile("^[\\w.,:;/()\\[\\]<>'\"`*!=-]+$")
	// ownWord is an index, a column, an exit status, a duration, or a name that Haruspex made up.
	ownWord = regexp.MustCompile(`^(-?\d{1,3}|(\d{1,3}(ms|s|m|h))+|(hx|haruspex|planted)(-[a-z0-9-]+)?)$`)
	// Whoever refuses is named, though the name is in none of the user's files.
	beforeName = regexp.MustCompile(`\b(webhook|policy|\w+AdmissionPolicy|binding|User|quota:) $`)
	quotedName = regexp.MustCompile(`^["']?[\w.:@/-]+["']?[:,]?$`)
	hiddenRun  = regexp.MustCompile(`\(hidden\)([:,]?\s+\(hidden\))+`)
)

// Message returns what may be shown of text that a server or another program wrote about the user's objects.
// A word stays if it is a name in those objects. So does a word of Kubernetes' own, or of a policy's message, that is
// not one of their values.
func (f *Filter) Message(text string) string {
	text = quotedExpression.ReplaceAllString(quotedLine.ReplaceAllString(text, ""), "an expression $1")
	text = f.phrases.replaceIn(text, hidden)
	var shown strings.Builder
	previous, end := 0, 0
	for _, at := range termPattern.FindAllStringIndex(text, -1) {
		term := text[at[0]:at[1]]
		if !f.showsTerm(text[previous:at[0]], term) {
			term = hidden + term[len(strings.TrimRight(term, ":,")):]
		}
		shown.WriteString(text[end:at[0]] + term)
		previous, end = at[0], at[1]
	}
	return hiddenRun.ReplaceAllString(shown.String(), hidden)
}

func (f *Filter) showsTerm(before, term string) bool {
	if slices.Contains(f.own, term) {
		return true
	}
	if f.secrets.occurIn(term) {
		return false
	}
	bare := strings.Trim(term, ".,:;()[]'\"`")
	isValue := f.values[bare] && !f.names[bare] && !commonWords.Has(strings.ToLower(bare)) && !isTrivial(bare)
	if isValue {
		return false
	}
	if f.prose[term] {
		return true
	}
	isQuoted := term[0] == '"' || term[0] == '\''
	isNamed := beforeName.MatchString(before) && quotedName.MatchString(term) && (isQuoted || before == "quota: ")
	if isNamed && !f.isPartOfValue(bare) { // a policy's own message can start in the same way
		return true
	}
	for _, word := range wordPattern.FindAllString(term, -1) {
		isProse := f.prose[word] && !f.values[word]
		if !f.names[word] && !isProse && !ownWord.MatchString(word) && !isKubernetesWord(word) {
			return false
		}
	}
	return plainTerm.MatchString(term)
}

func (f *Filter) isPartOfValue(text string) bool {
	for value := range f.values {
		if strings.Contains(value, text) {
			return true
		}
	}
	return false
}

// Error applies Message to the part of err that an API server wrote. The exit status stays.
func (f *Filter) Error(err error) error {
	answer, found := errors.AsType[*apierrors.StatusError](err)
	if !found {
		return err
	}
	shown := errors.New(strings.ReplaceAll(err.Error(), answer.Error(), f.Message(answer.Error())))
	if failure, hasStatus := errors.AsType[*exit.Error](err); hasStatus {
		return exit.With(failure.Status, shown)
	}
	return shown
}
