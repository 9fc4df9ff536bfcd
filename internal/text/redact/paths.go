package redact

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Paths replaces the paths of this machine by "path-1" and so on. A nil one replaces nothing.
// It is safe for concurrent use once every path has been added.
type Paths struct {
	// known has a label for each folder that Haruspex fills, and "" for each of the user's paths.
	known   map[string]string
	longest int
	flags   []string

	mu           sync.Mutex
	placeholders map[string]string
}

// NewPaths returns one that knows no path yet.
func NewPaths() *Paths { return &Paths{known: map[string]string{}, placeholders: map[string]string{}} }

// universal paths say nothing of a machine, and evidence has them as paths in pods.
var universal = strings.Fields(`. .. - / /bin /dev /dev/null /dev/stdin /etc /home /mnt /opt /proc /run /sys /tmp /usr
	/var /var/tmp`)

// Add has a path replaced, as it is written and in its other spellings, together with all that is below it.
func (p *Paths) Add(path string) { p.AddOwn("", path) }

// AddOwn is Add for a folder that Haruspex fills. The folder is replaced by the label, and the names below it stay.
func (p *Paths) AddOwn(label, path string) {
	if path == "" || path == "-" {
		return
	}
	absolute, _ := filepath.Abs(path)              // empty if there is no working directory
	resolved, _ := filepath.EvalSymlinks(absolute) // empty if there is no such file
	for _, spelling := range []string{strings.TrimRight(path, "/"), filepath.Clean(path), absolute, resolved} {
		if spelling != "" && !slices.Contains(universal, spelling) && p.known[spelling] == "" {
			p.known[spelling], p.longest = label, max(p.longest, len(spelling))
		}
	}
}

// AddFlag says that the flag of this name takes a path.
func (p *Paths) AddFlag(name string) {
	if !slices.Contains(p.flags, "--"+name) {
		p.flags = append(p.flags, "--"+name)
	}
}

// Placeholder returns the text for a whole path, which is the same every time.
func (p *Paths) Placeholder(path string) string {
	if path == "" || slices.Contains(universal, path) {
		return path
	}
	if path = filepath.Clean(path); p.known[path] != "" {
		return p.known[path]
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.placeholders[path] == "" {
		p.placeholders[path] = fmt.Sprint("path-", len(p.placeholders)+1)
	}
	return p.placeholders[path]
}

// Known replaces the paths that were added. It is for evidence, whose other paths are those of pods and nodes.
func (p *Paths) Known(text string) string { return p.replace(text, false) }

// Message also replaces any other absolute path that may be this machine's, as the errors of other programs have them.
func (p *Paths) Message(text string) string { return p.replace(text, true) }

func (p *Paths) replace(text string, guess bool) string {
	if p == nil {
		return text
	}
	var out strings.Builder
	for at := 0; at < len(text); {
		length, placeholder := 0, ""
		if at == 0 || !inPath(text[at-1]) || strings.HasSuffix(text[:at], "://") && text[at] == '/' {
			length, placeholder = p.pathAt(text[:at], text[at:], guess)
		}
		if length == 0 {
			length, placeholder = 1, text[at:at+1]
		}
		out.WriteString(placeholder)
		at += length
	}
	return out.String()
}

// pathAt measures the path that text starts with, if there is one.
func (p *Paths) pathAt(before, text string, guess bool) (length int, placeholder string) {
	for end := min(len(text), p.longest); end > 0; end-- {
		if below := runLength(text[end:]); below > 0 && text[end] != '/' {
			continue
		}
		label, known := p.known[text[:end]]
		if !known {
			continue
		}
		isWord, after := !strings.ContainsAny(text[:end], "/."), text[end:]
		if isWord && !p.usedAsPath(before, after) && (!guess || !standsAlone(before, after)) {
			continue
		}
		if label != "" {
			return end, label
		}
		length = end + runLength(text[end:])
		return length, p.Placeholder(text[:length])
	}
	if length = runLength(text); guess && mayBeLocal(text[:length]) {
		return length, p.Placeholder(text[:length])
	}
	return 0, ""
}

func inPath(b byte) bool { return b > ' ' && !strings.ContainsRune("\"'`:;,=()[]{}<>|", rune(b)) }

// runLength measures the characters of a path at the start of text. A full stop at their end is the sentence's.
func runLength(text string) (length int) {
	for length < len(text) && inPath(text[length]) {
		length++
	}
	return len(strings.TrimRight(text[:length], "."))
}

var (
	beforePath = regexp.MustCompile(`\b(open|stat|mkdir|verify) $`)
	afterPath  = regexp.MustCompile(`^(:\d+ \(document |/report\.html|/evidence/)`)
	beforeItem = regexp.MustCompile(`(objects? from|values from|no object in|[:,]) $`)
	afterItem  = regexp.MustCompile(`^($|, | and \d+ more)`)
)

// contextLength is as much of the text before a word as the patterns above need.
const contextLength = 20

// standsAlone reports whether a word is a message's subject, as in "deploy: it is too large", or an item of its list.
func standsAlone(before, after string) bool {
	if before == "" {
		return strings.HasPrefix(after, ": ")
	}
	return beforeItem.MatchString(before[max(0, len(before)-contextLength):]) && afterItem.MatchString(after)
}

// usedAsPath tells a file whose name is one plain word, as in `--out report`, from that word.
func (p *Paths) usedAsPath(before, after string) bool {
	followsFlag := slices.ContainsFunc(p.flags, func(flag string) bool {
		return strings.HasSuffix(before, flag+"=") || strings.HasSuffix(before, flag+" ") ||
			strings.HasSuffix(before, flag+": ")
	})
	near := before[max(0, len(before)-contextLength):]
	return followsFlag || beforePath.MatchString(near) || afterPath.MatchString(after)
}

// mayBeLocal tells a path of a file from that of a URL, by whether its first folder is here.
func mayBeLocal(path string) bool {
	parts := strings.Split(path, "/")
	if len(parts) < 3 || parts[0] != "" || slices.Contains([]string{"", "proc", "sys", "dev"}, parts[1]) {
		return false
	}
	_, err := os.Lstat("/" + parts[1])
	return err == nil
}
