// Package redact keeps credentials out of all that a run says and, for --redact, the names of nodes,
// addresses and local paths too.
package redact

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"sync"
)

// Redactor gives the same placeholder for the same name or address every time.
// The zero value hides only what looks like a credential.
type Redactor struct {
	// Places turns on the replacing of names and addresses.
	Places bool
	// Paths, if set, replaces local paths.
	Paths *Paths

	mu        sync.Mutex
	secrets   []string
	names     map[string]string
	counts    map[string]int
	addresses map[netip.Addr]netip.Addr
}

// Hidden stands in place of a credential.
const Hidden = "[hidden]"

// Secret adds text that must appear nowhere. One that is too short to be a credential would match ordinary words.
func (r *Redactor) Secret(values ...string) {
	const shortest = 6
	for _, value := range values {
		if len(value) >= shortest {
			r.secrets = append(r.secrets, value)
		}
	}
}

// Name has all the names of one thing replaced by such as "node-3". Call it before Text.
func (r *Redactor) Name(kind string, names ...string) {
	if r.names == nil {
		r.names, r.counts = map[string]string{}, map[string]int{}
	}
	placeholder := ""
	for _, name := range names {
		_, err := netip.ParseAddr(name)
		if err == nil || name == "" || name == "localhost" || r.names[strings.ToLower(name)] != "" {
			continue
		}
		if placeholder == "" {
			r.counts[kind]++
			placeholder = fmt.Sprint(kind, "-", r.counts[kind])
		}
		r.names[strings.ToLower(name)] = placeholder
	}
}

var credentials = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	// A gateway's error page may repeat the headers.
	{regexp.MustCompile(`\b(Bearer|Basic)( |%20)[\w.~+/=-]{8,}`), "$1 " + Hidden},
	{regexp.MustCompile(`\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`), Hidden},
	// client-go quotes all that a credential plugin printed
	{regexp.MustCompile(`(?s)(is missing in) '.*'`), "$1 " + Hidden},
	{regexp.MustCompile(`(://)[^/@\s"]+@`), "${1}" + Hidden + "@"},
}

// Credentials hides them in text.
func (r *Redactor) Credentials(text string) string {
	for _, secret := range r.secrets {
		text = strings.ReplaceAll(text, secret, Hidden)
	}
	for _, c := range credentials {
		text = c.pattern.ReplaceAllString(text, c.replacement)
	}
	return text
}

var (
	// escapedQuery is where an exec carries its request, in which no name has its usual edges.
	escapedQuery = regexp.MustCompile(`\?[^\s"]*%[0-9A-F]{2}[^\s"]*`)
	hostLike     = regexp.MustCompile(`[A-Za-z0-9][A-Za-z0-9.-]*`)
	// dotted takes a whole run of numbers, so that a part of a longer one is not taken for an address.
	dotted = regexp.MustCompile(`\d+(\.\d+){3,}`)
	colons = regexp.MustCompile(`(?i)(\b[0-9a-f]{1,4})?(:[0-9a-f]{0,4}){2,7}`)
)

// Text hides credentials and, if asked to, replaces paths, names and addresses. It is safe for concurrent use.
func (r *Redactor) Text(text string) string { return r.places(r.Paths.Message(text)) }

func (r *Redactor) places(text string) string {
	if text = r.Credentials(text); !r.Places {
		return text
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	text = hostLike.ReplaceAllStringFunc(escapedQuery.ReplaceAllString(text, "?"+Hidden), r.renamed)
	return dotted.ReplaceAllStringFunc(colons.ReplaceAllStringFunc(text, r.moved), r.moved)
}

// renamed replaces the longest names that begin and end at a dot or a hyphen, as in "kube-apiserver-NODE".
func (r *Redactor) renamed(word string) string {
	const longestName = 253
	var out strings.Builder
	isEdge := func(at int) bool { return at == len(word) || word[at] == '-' || word[at] == '.' }
	for start := 0; start < len(word); {
		end := min(len(word), start+longestName)
		for end > start && (!isEdge(end) || r.names[strings.ToLower(word[start:end])] == "") {
			end--
		}
		if end > start {
			out.WriteString(r.names[strings.ToLower(word[start:end])])
		} else {
			for !isEdge(end) {
				end++
			}
			out.WriteString(word[start:end])
		}
		if start = end + 1; end < len(word) {
			out.WriteByte(word[end])
		}
	}
	return out.String()
}

// moved gives addresses of the ranges that are kept for benchmarks and documentation.
func (r *Redactor) moved(text string) string {
	address, err := netip.ParseAddr(text)
	if err != nil && strings.HasSuffix(text, ":") { // as in "fd00::1: no route"
		return r.moved(strings.TrimSuffix(text, ":")) + ":"
	}
	if err != nil || address.IsLoopback() || address.IsUnspecified() {
		return text
	}
	if r.addresses == nil {
		r.addresses = map[netip.Addr]netip.Addr{}
	}
	if !r.addresses[address].IsValid() {
		n := len(r.addresses) + 1
		r.addresses[address] = netip.AddrFrom4([4]byte{198, 18 + byte(n>>16), byte(n >> 8), byte(n)})
		if address.Is6() {
			r.addresses[address] = netip.AddrFrom16([16]byte{
				0x20, 0x01, 0x0d, 0xb8, 13: byte(n >> 16), 14: byte(n >> 8), 15: byte(n),
			})
		}
	}
	return r.addresses[address].String()
}

const stringPattern = `"(?:[^"\\]|\\.)*"`

var (
	jsonString = regexp.MustCompile(stringPattern)
	// objectFile matches a reports.Object. Its file may be one that no flag names, such as a kustomization's base.
	objectFile = regexp.MustCompile(`("object":\s*` + stringPattern + `,\s*"file":\s*)(` + stringPattern + `)`)
)

// JSON is Text for every string of a document, but replaces only known paths and the files of objects.
// Nothing else of it changes.
func (r *Redactor) JSON(document []byte) []byte {
	if r.Paths != nil {
		document = objectFile.ReplaceAllFunc(document, r.withoutFile)
	}
	return jsonString.ReplaceAllFunc(document, func(literal []byte) []byte {
		var text string
		_ = json.Unmarshal(literal, &text) // the document is the run's own
		if redacted := r.places(r.Paths.Known(text)); redacted != text {
			literal, _ = json.Marshal(redacted) // a string always encodes
		}
		return literal
	})
}

func (r *Redactor) withoutFile(object []byte) []byte {
	parts := objectFile.FindSubmatch(object)
	var file string
	_ = json.Unmarshal(parts[2], &file) // the document is the run's own
	return fmt.Appendf(nil, "%s%q", parts[1], r.Paths.Placeholder(file))
}

// All applies Text in place.
func (r *Redactor) All(texts ...*string) {
	for _, text := range texts {
		*text = r.Text(*text)
	}
}

// Each returns a copy of texts after Text.
func (r *Redactor) Each(texts []string) (redacted []string) {
	for _, text := range texts {
		redacted = append(redacted, r.Text(text))
	}
	return redacted
}
