package lab

import (
	"bytes"
	"context"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/client-go/kubernetes"
)

// Sample is one series of a metric. For a histogram, Value is its count.
type Sample struct {
	Labels map[string]string
	Value  float64
}

// Metrics are a server's metrics by name.
type Metrics map[string][]Sample

// Scrape reads an API server's metrics.
func Scrape(ctx context.Context, client kubernetes.Interface) Metrics {
	text, err := client.Discovery().RESTClient().Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").DoRaw(ctx)
	Check(err, "reading the API server's metrics")
	return ParseMetrics(text, "the API server's metrics")
}

// ParseMetrics reads Prometheus's text format. what names the metrics in an error.
func ParseMetrics(text []byte, what string) Metrics {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	Check(err, "parsing "+what)
	metrics := Metrics{}
	for name, family := range families {
		for _, series := range family.GetMetric() {
			metrics[name] = append(metrics[name], sampleOf(series))
		}
	}
	return metrics
}

func sampleOf(series *dto.Metric) Sample {
	// A series is of one type, and the others read as zero.
	sample := Sample{
		Labels: map[string]string{},
		Value: series.GetGauge().GetValue() + series.GetCounter().GetValue() + series.GetUntyped().GetValue() +
			float64(series.GetHistogram().GetSampleCount()),
	}
	for _, label := range series.GetLabel() {
		sample.Labels[label.GetName()] = label.GetValue()
	}
	return sample
}

// Sum adds up the series of a metric that have this value for a label. A metric that has never been touched is 0.
func (m Metrics) Sum(name, label, value string) float64 {
	var sum float64
	for _, sample := range m[name] {
		if sample.Labels[label] == value {
			sum += sample.Value
		}
	}
	return sum
}
