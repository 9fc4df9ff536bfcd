package manifest

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"sort"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/releaseutil"

	"github.com/haruspex/haruspex/internal/text/textfile"
)

// readDefinitions reads the crds/ folders, which are not templates.
func (r *Reader) readDefinitions(charts []placedChart) ([]Object, error) {
	var objects []Object
	for _, c := range charts {
		for _, file := range c.Files {
			if !strings.HasPrefix(file.Name, "crds/") || !hasManifestName(file.Name) {
				continue
			}
			name := filepath.Join(c.folder, file.Name)
			text, err := textfile.ReadFrom(bytes.NewReader(file.Data), name, int64(r.scaled(MaxBytes)))
			if err != nil {
				return nil, err
			}
			documents, err := r.parseLeniently(name, text)
			if err != nil {
				return nil, err
			}
			for i, document := range documents {
				found, err := r.decodeAsHelm(document, c.at(file.Name, document.line, fmt.Sprint("document ", i+1)))
				if err != nil {
					return nil, err
				}
				objects = append(objects, found...)
			}
		}
	}
	return objects, nil
}

// readOutputs reads what the templates rendered. Hooks and tests are objects like any other.
func (r *Reader) readOutputs(outputs map[string]string, charts []placedChart) ([]Object, error) {
	var objects []Object
	for _, c := range charts {
		for _, template := range c.Templates {
			if isNotes(template) {
				continue
			}
			name := path.Join(c.ChartFullPath(), template.Name)
			found, err := r.readOutput(outputs[name], template, c.chartPlace)
			if err != nil {
				return nil, err
			}
			if _, isRendered := outputs[name]; isRendered { // a partial is not
				r.findUnrendered(template, filepath.Join(c.folder, template.Name), found)
			}
			objects = append(objects, found...)
			delete(outputs, name) // charts/ may hold one subchart both packed and unpacked
		}
	}
	return objects, nil
}

func isNotes(template *chart.File) bool { return strings.HasSuffix(template.Name, "NOTES.txt") }

func (r *Reader) readOutput(output string, template *chart.File, place chartPlace) ([]Object, error) {
	// Helm splits more loosely than YAML does, and charts rely on that.
	parts := releaseutil.SplitManifests(strings.ReplaceAll(output, "\r\n", "\n"))
	order := slices.Collect(maps.Keys(parts))
	sort.Sort(releaseutil.BySplitManifestsOrder(order))
	starts := newKindLines(template.Data)
	var objects []Object
	for _, key := range order {
		documents, err := r.parseLeniently("the output of "+filepath.Join(place.folder, template.Name),
			[]byte(parts[key]+"\n"))
		if err != nil {
			return nil, err
		}
		for _, document := range documents {
			kind, _ := document.fields()["kind"].(string)
			found, err := r.decodeAsHelm(document, place.at(template.Name, starts.next(kind), "rendered"))
			if err != nil {
				return nil, err
			}
			objects = append(objects, found...)
		}
	}
	return objects, nil
}

// decodeAsHelm takes the last of a repeated key, which many charts have. It refuses only to lose a whole object.
func (r *Reader) decodeAsHelm(document parsed, place Object) ([]Object, error) {
	if repeated := document.repeated; repeated != nil && repeated.joinsObjects() {
		return nil, fmt.Errorf("%s: it has the key kind twice; put a line with --- between objects", place.Source)
	}
	r.passOverRepeatedKey(document, place.Source)
	return r.decode(document, place, nil)
}

func (r *Reader) passOverRepeatedKey(document parsed, source string) {
	if document.repeated != nil {
		key := fmt.Sprintf("%.200s in %s", document.repeated.path, source)
		r.passOver(key, "a repeated key, of which Helm takes the last")
	}
}

// kindLines has the lines of a template on which each kind is written. Rendering keeps no better record.
type kindLines map[string][]int

var kindLine = regexp.MustCompile(`^kind: *["']?(\w*)`)

func newKindLines(template []byte) kindLines {
	lines := kindLines{}
	for i, line := range bytes.Split(template, newline) {
		if match := kindLine.FindSubmatch(line); match != nil {
			lines[string(match[1])] = append(lines[string(match[1])], i+1)
		}
	}
	return lines
}

// next returns a kind's lines in turn. The last one repeats, as it would in a loop.
func (k kindLines) next(kind string) int {
	if k[kind] == nil {
		kind = "" // the template computes it
	}
	lines := k[kind]
	if len(lines) == 0 {
		return 1
	}
	if len(lines) > 1 {
		k[kind] = lines[1:]
	}
	return lines[0]
}

var (
	// templateLine is such as "web/templates/pod.yaml:12:3", in any of the engine's ways to word an error.
	templateLine = regexp.MustCompile(`(?:template: |error at \()([^\s:]+):(\d+)(?::\d+)?\)?: `)
	// quotedTemplate is the text given to tpl, which is often a value.
	quotedTemplate = regexp.MustCompile(`(execution for|parse template) "(?:[^"\\]|\\.)*"`)
)

// explainRendering gives the engine's innermost cause, at its file and line, without the user's values.
func explainRendering(err error, chartPath string, charts []placedChart, values chartutil.Values) error {
	message := quotedTemplate.ReplaceAllString(err.Error(), "$1 a value")
	matches := templateLine.FindAllStringSubmatchIndex(message, -1)
	if len(matches) == 0 {
		return fmt.Errorf("%s: %s", chartPath, hideValues(message, values))
	}
	innermost := matches[len(matches)-1]
	located := innermost
	if strings.Contains(message, " a value: ") { // the lines that follow are those of the value
		located = matches[0]
	}
	file, line := message[located[2]:located[3]], message[located[4]:located[5]]
	for _, c := range charts {
		if name, isOwn := strings.CutPrefix(file, c.ChartFullPath()+"/templates/"); isOwn {
			file = filepath.Join(c.folder, "templates", name)
			break
		}
	}
	cause := message[innermost[1]:]
	if _, rest, found := strings.Cut(cause, `" at <`); found && strings.HasPrefix(cause, "executing ") {
		cause = "at <" + rest
	}
	return fmt.Errorf("%s:%s: %s", file, line, strings.TrimSpace(hideValues(cause, values)))
}
