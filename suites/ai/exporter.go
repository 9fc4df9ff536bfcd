package ai

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/setting"
	"github.com/haruspex/haruspex/internal/protocol/emulator"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
)

var namedExporter = setting.Text("gpu-exporter", "",
	"ai claims: `NAMESPACE/SERVICE` of the cluster's DCGM exporter or HAMi monitor (default: the emulator's)",
	func(text string) error {
		namespace, name, _ := strings.Cut(text, "/")
		if text != "" && len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Label(name)) > 0 {
			return errors.New("it must be a namespace and a Service, such as gpu-operator/nvidia-dcgm-exporter")
		}
		return nil
	})

const nameTheExporter = "name its Service with --gpu-exporter, such as gpu-operator/nvidia-dcgm-exporter"

func exporterService() string {
	return cmp.Or(*namedExporter, emulator.ExporterNamespace+"/"+emulator.Exporter)
}

var needsExporter = []need.Need{
	gpu.AnyCard.With("named-exporter", func(c gpu.Card) bool { return *namedExporter != "" || c.IsEmulated() },
		need.Missing{Finding: "no exporter of the GPUs' metrics was named", Supply: nameTheExporter}),
	{
		Name: "gpu-exporter", AddOn: emulator.Exporter, Wanted: func() bool { return *namedExporter == "" },
		Rights: []need.Right{need.To("list", "endpointslices.discovery.k8s.io").In(need.Everywhere)},
		Check: func(ctx context.Context, cluster need.Cluster) (*need.Missing, error) {
			if found, err := exporterSlices(ctx, cluster.Client); err != nil || len(found) > 0 {
				return nil, err
			}
			return &need.Missing{Finding: "there is no Service " + exporterService(), Supply: nameTheExporter}, nil
		},
	},
}

func exporterSlices(ctx context.Context, client kubernetes.Interface) ([]discoveryv1.EndpointSlice, error) {
	namespace, name, _ := strings.Cut(exporterService(), "/")
	list, err := client.DiscoveryV1().EndpointSlices(namespace).
		List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + name})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// exporterOn returns the URL of a node's exporter. The Service's own address would lead to any node's.
func exporterOn(ctx context.Context, l *lab.Lab, node string) (url string) {
	lab.Await(ctx, exporterService()+" to have a ready pod on "+node, func(ctx context.Context) (bool, error) {
		found, err := exporterSlices(ctx, l.Client)
		url = metricsURL(found, node)
		return url != "", err
	})
	return url
}

func metricsURL(found []discoveryv1.EndpointSlice, node string) string {
	for _, slice := range found {
		if len(slice.Ports) == 0 || slice.Ports[0].Port == nil {
			continue
		}
		for _, e := range slice.Endpoints {
			if e.NodeName != nil && *e.NodeName == node && (e.Conditions.Ready == nil || *e.Conditions.Ready) {
				return "http://" + net.JoinHostPort(e.Addresses[0], fmt.Sprint(*slice.Ports[0].Port)) + "/metrics"
			}
		}
	}
	return ""
}

// dialect is how one exporter names a GPU's metrics. Both give utilisation in percent.
type dialect struct {
	name, uuidLabel, utilisation, memory string
	memoryPerMiB                         float64
}

var dialects = []dialect{
	{"DCGM", "UUID", "DCGM_FI_DEV_GPU_UTIL", "DCGM_FI_DEV_FB_USED", 1},
	{"HAMi", "device_uuid", "hami_host_gpu_utilization_ratio", "hami_host_gpu_memory_used_bytes", 1 << 20},
}

// reading is what an exporter says of one GPU. A figure that it does not have is nil.
type reading struct {
	// Dialect is empty if it has no metric that Haruspex knows.
	Dialect     string   `json:"dialect"`
	BusyPercent *float64 `json:"busyPercent"`
	UsedMiB     *float64 `json:"usedMiB"`
}

func readingOf(metrics lab.Metrics, uuid string) reading {
	for _, d := range dialects {
		if len(metrics[d.utilisation])+len(metrics[d.memory]) > 0 {
			return reading{
				Dialect:     d.name,
				BusyPercent: d.figure(metrics[d.utilisation], uuid, 1),
				UsedMiB:     d.figure(metrics[d.memory], uuid, d.memoryPerMiB),
			}
		}
	}
	return reading{}
}

// figure takes one series and no sum, because DCGM repeats a GPU's for each pod that shares it.
func (d dialect) figure(series []lab.Sample, uuid string, unit float64) *float64 {
	for _, sample := range series {
		if strings.EqualFold(sample.Labels[d.uuidLabel], uuid) {
			return new(sample.Value / unit)
		}
	}
	return nil
}
