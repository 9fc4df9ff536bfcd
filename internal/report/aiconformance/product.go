package aiconformance

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/haruspex/haruspex/internal/text/textfile"
)

const maxProductSize = 1 << 20

// CNCF's statuses.
const (
	implemented          = "Implemented"
	partiallyImplemented = "Partially Implemented"
	notImplemented       = "Not Implemented"
	notApplicable        = "N/A"
)

// product is CNCF's checklist with a vendor's metadata. Spec is a node, so that its categories keep their order.
type product struct {
	Metadata yaml.Node      `yaml:"metadata"`
	Spec     yaml.Node      `yaml:"spec"`
	Others   map[string]any `yaml:",inline"`

	// categories has the requirements of each value of Spec.
	categories    [][]requirement
	name, version string
}

type requirement struct {
	ID          string         `yaml:"id"`
	Description string         `yaml:"description"`
	Level       string         `yaml:"level"`
	Status      string         `yaml:"status"`
	Evidence    []string       `yaml:"evidence"`
	Notes       string         `yaml:"notes"`
	Others      map[string]any `yaml:",inline"`
}

const startFromTheList = "start from docs/AIConformance-X.Y.yaml in cncf/k8s-ai-conformance"

func readProduct(path string) (*product, error) {
	text, err := textfile.ReadYAML(path, maxProductSize)
	if err != nil {
		return nil, err
	}
	p := &product{}
	if err := p.decode(text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

func (p *product) decode(text []byte) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(p); err != nil && !errors.Is(err, io.EOF) {
		return textfile.ExplainYAML(err, text)
	}
	var next any
	if err := decoder.Decode(&next); next != nil || err != nil && !errors.Is(err, io.EOF) {
		return errors.New("it has more than one YAML document")
	}
	if p.Metadata.Kind != yaml.MappingNode || p.Spec.Kind != yaml.MappingNode {
		return textfile.ExplainYAML(errors.New("it needs both metadata and spec; "+startFromTheList), text)
	}
	return errors.Join(p.readMetadata(), p.readSpec())
}

// field is one of the metadata. CNCF takes its name in either spelling.
type field struct {
	name, snakeName string
	optional        bool
}

var fields = []field{
	{"kubernetesVersion", "kubernetes_version", false},
	{"platformName", "platform_name", false},
	{"platformVersion", "platform_version", false},
	{"vendorName", "vendor_name", false},
	{"websiteUrl", "website_url", false},
	{"repoUrl", "repo_url", true},
	{"documentationUrl", "documentation_url", false},
	{"productLogoUrl", "product_logo_url", true},
	{"description", "description", false},
	{"contactEmailAddress", "contact_email_address", false},
	{"k8sConformanceUrl", "k8s_conformance_url", false},
}

var (
	minorVersion   = regexp.MustCompile(`^v?(\d+\.\d+)(\D|$)`)
	conformanceURL = regexp.MustCompile(`^https://github\.com/cncf/k8s-conformance/tree/(master|main)/v\d+\.\d+/[^/]+/?$`)
)

// minorOf turns v1.36.3-gke.1 into v1.36, and anything else into "".
func minorOf(version string) string {
	if match := minorVersion.FindStringSubmatch(version); match != nil {
		return "v" + match[1]
	}
	return ""
}

func (p *product) readMetadata() error {
	for _, node := range p.Metadata.Content {
		if node.Kind == yaml.ScalarNode && node.ShortTag() != "!!null" {
			node.Tag = "!!str" // CNCF refuses a number, and 1.10 must not become 1.1
		}
	}
	var values map[string]yaml.Node
	if err := p.Metadata.Decode(&values); err != nil {
		return err
	}
	var problems []error
	for _, f := range fields {
		node, found := values[f.name]
		if !found {
			node = values[f.snakeName]
		}
		if err := p.readField(f, node); err != nil {
			problems = append(problems, fmt.Errorf("metadata.%s %w", f.name, err))
		}
	}
	return errors.Join(problems...)
}

func (p *product) readField(f field, node yaml.Node) error {
	var value string
	if node.Decode(&value) != nil {
		return fmt.Errorf("on line %d is not text", node.Line)
	}
	switch value = strings.TrimSpace(value); {
	case f.name == "k8sConformanceUrl" && !conformanceURL.MatchString(value):
		return errors.New("must have the form https://github.com/cncf/k8s-conformance/tree/master/vX.Y/PRODUCT; " +
			"CNCF requires it, though its list leaves it out")
	case value == "" && !f.optional:
		return errors.New("is missing")
	case strings.HasPrefix(value, "[") && strings.HasSuffix(value, "]"):
		return fmt.Errorf("on line %d is still a placeholder", node.Line)
	case f.name == "platformName":
		p.name = value
	case f.name == "kubernetesVersion":
		if p.version = minorOf(value); p.version == "" {
			return fmt.Errorf("on line %d must be a version, such as v1.36", node.Line)
		}
	}
	return nil
}

func (p *product) readSpec() error {
	var ids []string
	var problems []error
	for pair := range slices.Chunk(p.Spec.Content, 2) {
		var category []requirement
		if pair[1].Decode(&category) != nil {
			return fmt.Errorf("the category on line %d must be a list of requirements, each with text for id, "+
				"description, level, status and notes, a list for evidence, and no key twice", pair[0].Line)
		}
		for i := range category {
			r := &category[i]
			r.forgetEarlierExport()
			if r.ID == "" {
				return fmt.Errorf("the category on line %d has a requirement with no id", pair[0].Line)
			}
			if slices.Contains(ids, r.ID) {
				return fmt.Errorf("the requirement %q is listed twice", r.ID)
			}
			ids, problems = append(ids, r.ID), append(problems, r.check())
		}
		p.categories = append(p.categories, category)
	}
	if lacking := slices.DeleteFunc(slices.Clone(alwaysRequired), func(id string) bool {
		return slices.Contains(ids, id)
	}); len(lacking) > 0 {
		problems = append(problems, fmt.Errorf("spec lacks %s; %s", strings.Join(lacking, ", "), startFromTheList))
	}
	return errors.Join(problems...)
}

func (r requirement) check() error {
	statuses := []string{implemented, partiallyImplemented, notImplemented, notApplicable}
	switch {
	case r.Status != "" && !slices.Contains(statuses, r.Status):
		return fmt.Errorf("the status of %q must be empty, or one of %s", r.ID, strings.Join(statuses, ", "))
	case r.Status == notApplicable && r.Notes == "":
		return fmt.Errorf("the requirement %q is N/A, and CNCF then requires notes that say why", r.ID)
	default:
		return nil
	}
}

func (p *product) encode() ([]byte, error) {
	for i, category := range p.categories {
		p.Spec.Content[2*i+1] = &yaml.Node{}
		if err := p.Spec.Content[2*i+1].Encode(category); err != nil {
			return nil, err
		}
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(p), encoder.Close())
	return text.Bytes(), err
}
