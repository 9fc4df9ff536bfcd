package disclose

import "strings"

// shortestText keeps a value such as "1" from hiding every name that has the digit.
const shortestText = 4

// texts is a set to search for, by the first bytes of each member. A search takes no longer for a whole fleet's.
type texts map[string][]string

func (t texts) add(text string) {
	if len(text) >= shortestText {
		t[text[:shortestText]] = append(t[text[:shortestText]], text)
	}
}

// find returns the bounds of the first member in text, and of the longest if several start there.
func (t texts) find(text string) (start, end int, found bool) {
	for ; len(t) > 0 && start+shortestText <= len(text); start++ {
		for _, member := range t[text[start:start+shortestText]] {
			if strings.HasPrefix(text[start:], member) {
				end = max(end, start+len(member))
			}
		}
		if end > 0 {
			return start, end, true
		}
	}
	return 0, 0, false
}

func (t texts) occurIn(text string) bool {
	_, _, found := t.find(text)
	return found
}

func (t texts) replaceIn(text, replacement string) string {
	var replaced strings.Builder
	for {
		start, end, found := t.find(text)
		if !found {
			return replaced.String() + text
		}
		replaced.WriteString(text[:start] + replacement)
		text = text[end:]
	}
}
