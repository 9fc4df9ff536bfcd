package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
)

// chartPlace is where a chart's files are.
type chartPlace struct {
	// folder may be an archive, or lie inside one. archive is then the file on disk.
	folder, archive string
}

// at returns the Source, File and Line for a line of one of the chart's files.
func (p chartPlace) at(name string, line int, detail string) Object {
	file := filepath.Join(p.folder, name)
	place := Object{Source: fmt.Sprintf("%s:%d (%s)", file, line, detail), File: file, Line: line}
	if p.archive != "" {
		place.File, place.Line = p.archive, 1
	}
	return place
}

type placedChart struct {
	*chart.Chart
	chartPlace
	values map[string]any
}

// placeCharts returns a chart and its subcharts at any depth, in a fixed order.
func placeCharts(parent *chart.Chart, place chartPlace, values map[string]any) []placedChart {
	charts := []placedChart{{parent, place, values}}
	places := place.ofSubcharts(parent)
	byName := func(a, b *chart.Chart) int { return strings.Compare(a.Name(), b.Name()) }
	for _, child := range slices.SortedFunc(slices.Values(parent.Dependencies()), byName) {
		own, _ := values[child.Name()].(map[string]any)
		for _, file := range child.Raw {
			if file.Name == chartFile {
				charts = append(charts, placeCharts(child, places[string(file.Data)], own)...)
			}
		}
	}
	return charts
}

// ofSubcharts is keyed by the text of each Chart.yaml. A subchart's name may be an alias, and its folder's anything.
func (p chartPlace) ofSubcharts(parent *chart.Chart) map[string]chartPlace {
	places := map[string]chartPlace{}
	for _, file := range parent.Raw {
		location := filepath.Join(p.folder, file.Name)
		if inFolder, _ := path.Match("charts/*/"+chartFile, file.Name); inFolder {
			places[string(file.Data)] = chartPlace{folder: filepath.Dir(location), archive: p.archive}
		}
		if isPacked, _ := path.Match("charts/*.tgz", file.Name); !isPacked {
			continue
		}
		packed, _ := loader.LoadArchiveFiles(bytes.NewReader(file.Data)) // Helm has read it before
		for _, inner := range packed {
			if inner.Name == chartFile {
				places[string(inner.Data)] = chartPlace{folder: location, archive: cmp.Or(p.archive, location)}
			}
		}
	}
	return places
}
