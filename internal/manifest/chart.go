package manifest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/internal/text/textfile"
)

// ChartOptions are what `helm install` would be given. They apply to every chart that a Reader reads.
type ChartOptions struct {
	// ValuesFiles are merged in order, and the last one wins.
	ValuesFiles []string
	// Values are a program's own. The files are merged over them.
	Values chartutil.Values
	// ReleaseName is by default the chart's name.
	ReleaseName string
	Namespace   string
	// KubernetesVersion is such as "v1.36.3".
	KubernetesVersion string
	// APIVersions are served besides the built-in ones, such as "monitoring.coreos.com/v1".
	APIVersions []string
}

const chartFile = chartutil.ChartfileName

func isChartFile(path string) bool { return filepath.Base(path) == chartFile }

func isArchive(path string) bool {
	return (hasExtension(path, ".tgz") || strings.HasSuffix(path, ".tar.gz")) && isRegular(path)
}

// unloadable finds the file in an error of Helm's.
var unloadable = regexp.MustCompile(`^cannot load (\w+\.yaml)`)

// readChartFolder adds to used the real paths of the files that Helm deploys from.
func (r *Reader) readChartFolder(path string, used map[string]bool) ([]Object, error) {
	folder := filepath.Dir(path)
	loaded, err := callLibrary(func() (*chart.Chart, error) { return loader.LoadDir(realPath(folder)) })
	if err != nil {
		var text []byte
		if match := unloadable.FindStringSubmatch(err.Error()); match != nil {
			text = head(filepath.Join(folder, match[1]))
		}
		return nil, fmt.Errorf("%s: %w", path, textfile.ExplainYAML(err, text))
	}
	parts := []string{"templates", "crds", "charts", chartutil.ValuesfileName, chartutil.SchemafileName}
	for _, file := range loaded.Raw {
		if first, _, _ := strings.Cut(file.Name, "/"); slices.Contains(parts, first) {
			used[realPath(filepath.Join(folder, file.Name))] = true
		}
	}
	return r.readChart(loaded, path, chartPlace{folder: folder})
}

func (r *Reader) readArchive(path string) ([]Object, error) {
	loaded, err := callLibrary(func() (*chart.Chart, error) { return loader.LoadFile(path) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, textfile.ExplainYAML(err, nil))
	}
	return r.readChart(loaded, path, chartPlace{folder: path, archive: path})
}

// readIfChart is for an archive that nobody named.
func (r *Reader) readIfChart(path string) ([]Object, error) {
	archive, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	files, _ := loader.LoadArchiveFiles(archive)
	if !slices.ContainsFunc(files, func(file *loader.BufferedFile) bool { return file.Name == chartFile }) {
		r.passOver(path, "an archive in which Helm finds no chart")
		return nil, nil
	}
	return r.readArchive(path)
}

// typeMismatch is where Helm quotes what was given in place of a subchart's values.
var typeMismatch = regexp.MustCompile(`(?s)type mismatch on ([^:]+): .*`)

// readChart takes the steps of `helm install`, up to where that needs a cluster.
func (r *Reader) readChart(loaded *chart.Chart, path string, place chartPlace) ([]Object, error) {
	if loaded.Metadata.Type == "library" {
		r.passOverHarmless(path, "a library chart")
		return nil, nil
	}
	if err := r.readValues(); err != nil {
		return nil, err
	}
	values, err := callLibrary(func() (chartutil.Values, error) { return r.resolveDependencies(loaded) })
	if err != nil {
		cause := typeMismatch.ReplaceAllString(err.Error(), "the values of $1 are not a mapping")
		return nil, fmt.Errorf("%s: %s", path, cause)
	}
	charts := placeCharts(loaded, place, values)
	if err := r.checkValues(charts); err != nil {
		return nil, err
	}
	objects, err := r.readDefinitions(charts)
	if err != nil {
		return nil, err
	}
	outputs, err := callLibrary(func() (map[string]string, error) { return r.render(loaded, objects) })
	if err != nil {
		return nil, explainRendering(err, path, charts, values)
	}
	rendered, err := r.readOutputs(outputs, charts)
	if err != nil {
		return nil, err
	}
	r.passOverOtherRenderings(charts)
	objects = append(objects, rendered...)
	r.Sources = append(r.Sources, Source{Path: path, Form: Chart, Objects: len(objects)})
	return objects, nil
}

// resolveDependencies drops the subcharts that are disabled, and returns the values of all the others.
func (r *Reader) resolveDependencies(loaded *chart.Chart) (chartutil.Values, error) {
	var missing []string
	for _, wanted := range loaded.Metadata.Dependencies {
		if !slices.ContainsFunc(loaded.Dependencies(), func(c *chart.Chart) bool { return c.Name() == wanted.Name }) {
			missing = append(missing, wanted.Name)
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("charts/ lacks %s, and Haruspex uses no network; run `helm dependency build`",
			strings.Join(slices.Compact(slices.Sorted(slices.Values(missing))), ", "))
	}
	if err := chartutil.ProcessDependenciesWithMerge(loaded, r.values); err != nil {
		return nil, err
	}
	return chartutil.CoalesceValues(loaded, r.values)
}

// render has no client and no DNS, so lookup and getHostByName find nothing.
func (r *Reader) render(loaded *chart.Chart, definitions []Object) (map[string]string, error) {
	capabilities, err := r.Charts.capabilities(definitions)
	if err != nil {
		return nil, err
	}
	wanted, version := loaded.Metadata.KubeVersion, capabilities.KubeVersion.Version
	if wanted != "" && !chartutil.IsCompatibleRange(wanted, version) {
		return nil, fmt.Errorf("the chart needs Kubernetes %s, and --k8s-version is %s", wanted, version)
	}
	release := chartutil.ReleaseOptions{
		Name: cmp.Or(r.Charts.ReleaseName, loaded.Name()), Namespace: cmp.Or(r.Charts.Namespace, metav1.NamespaceDefault),
		Revision: 1, IsInstall: true,
	}
	const skipSchema = true // Helm would fetch the URLs in it; see checkValues
	context, err := chartutil.ToRenderValuesWithSchemaValidation(loaded, r.values, release, capabilities, skipSchema)
	if err != nil {
		return nil, err
	}
	return engine.Render(loaded, context)
}

// otherRenderings are how a template can give a cluster other objects than it gives here.
var otherRenderings = []struct {
	use    *regexp.Regexp
	reason string
}{
	{regexp.MustCompile(`\blookup +["$(.]`), "what would be rendered if lookup found something"},
	{regexp.MustCompile(`\bgetHostByName\b`), "what would be rendered if getHostByName found something"},
	{regexp.MustCompile(`\.Release\.Is(Upgrade|Install)\b`), "what would be rendered in an upgrade"},
}

func (r *Reader) passOverOtherRenderings(charts []placedChart) {
	for _, c := range charts {
		for _, template := range c.Templates {
			for _, other := range otherRenderings {
				if !isNotes(template) && other.use.Match(template.Data) {
					r.passOver(filepath.Join(c.folder, template.Name), other.reason)
				}
			}
		}
	}
}

// capabilities are those of a new cluster, once it has the definitions in crds/.
func (o ChartOptions) capabilities(definitions []Object) (*chartutil.Capabilities, error) {
	capabilities := chartutil.DefaultCapabilities.Copy()
	if o.KubernetesVersion != "" {
		version, err := chartutil.ParseKubeVersion(o.KubernetesVersion)
		if err != nil {
			return nil, err
		}
		capabilities.KubeVersion = *version
	}
	served := slices.Clone(o.APIVersions)
	serve := func(apiVersion, kind string) { served = append(served, apiVersion, apiVersion+"/"+kind) }
	serve("apiregistration.k8s.io/v1", "APIService")
	for _, kind := range builtIn().all {
		if !isPrerelease(kind.Version) {
			serve(kind.ToAPIVersionAndKind())
		}
	}
	for _, definition := range definitions {
		_, kinds := definition.DefinedKinds()
		for _, kind := range kinds {
			serve(kind.ToAPIVersionAndKind())
		}
	}
	capabilities.APIVersions = served
	return capabilities, nil
}
