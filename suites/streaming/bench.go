package streaming

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/throwaway"
	"github.com/haruspex/haruspex/internal/protocol/meter"
	"github.com/haruspex/haruspex/perf"
)

// The gates are locked on from 1.34, so only a server that emulates 1.33 can turn them off.
const emulation = "--emulated-version=1.33"

var gatesRemovedIn = version.MajorMinor(1, 37)

func encoders(on bool) string {
	return fmt.Sprintf(
		"--feature-gates=StreamingCollectionEncodingToJSON=%t,StreamingCollectionEncodingToProtobuf=%[1]t", on)
}

// buffering is how the control's replies come to be buffered.
type buffering string

const (
	byGates  buffering = "a server with the streaming gates off; both servers emulate 1.33"
	byFormat buffering = "requests for pretty JSON, which is never streamed; both servers have their default gates"
)

func chooseBuffering(l *lab.Lab) buffering {
	info, err := l.Client.Discovery().ServerVersion()
	lab.Check(err, "reading the server's version")
	server, err := version.ParseGeneric(info.GitVersion)
	lab.Check(err, "reading the server's version")
	if *bufferedBy == "format" || server.AtLeast(gatesRemovedIn) {
		return byFormat
	}
	return byGates
}

// flags are those of a server that streams, or of one that does not.
func (b buffering) flags(streams bool) []string {
	if b == byGates {
		// In 1.33, two servers that start together race to write the old Service allocator, and the loser exits.
		return []string{emulation, encoders(streams), "--feature-gates=DisableAllocatorDualWrite=true"}
	}
	return []string{}
}

// format is what to ask for in place of wanted, to get a buffered reply.
func (b buffering) format(wanted meter.Format) meter.Format {
	if b == byGates {
		return wanted
	}
	return meter.PrettyJSON
}

// bench is a pod with the trial's API server, perhaps a peer on the same etcd, and the meter.
type bench struct {
	*throwaway.ControlPlane
	meter probe.Target
	seed  int64
	// servers has the trial's first.
	servers []probe.APIServer
}

func startBench(ctx context.Context, l *lab.Lab, options throwaway.Options) *bench {
	options.MemoryMiB = cmp.Or(options.MemoryMiB, serverMiB())
	options.Pod = append(options.Pod, func(p *corev1.Pod) {
		p.Spec.ShareProcessNamespace = new(true)
		// By default the kernel would take 4 MiB of each reply off the server's hands. The setting is the pod's own.
		p.Spec.SecurityContext = &corev1.PodSecurityContext{
			Sysctls: []corev1.Sysctl{{Name: "net.ipv4.tcp_wmem", Value: "4096 16384 524288"}},
		}
		for i := range p.Spec.Containers {
			// The live heap is read from the end of a profile, which is quick to print if it has no samples.
			p.Spec.Containers[i].Env = append(p.Spec.Containers[i].Env, corev1.EnvVar{
				Name:  "GODEBUG",
				Value: "memprofilerate=0",
			})
		}
	})
	plane := throwaway.Start(ctx, l, options)
	b := &bench{
		ControlPlane: plane,
		meter:        plane.Pod.Program(meter.Program),
		seed:         l.Seed(),
		servers:      []probe.APIServer{plane.Local(ctx, throwaway.APIServer)},
	}
	if options.PeerFlags != nil {
		b.servers = append(b.servers, plane.Local(ctx, throwaway.Peer))
	}
	return b
}

// startStreamingAndBuffered starts a server that streams, and a peer whose replies will be buffered.
func startStreamingAndBuffered(ctx context.Context, l *lab.Lab, options throwaway.Options) (*bench, buffering) {
	how := chooseBuffering(l)
	options.APIServerFlags, options.PeerFlags = how.flags(true), how.flags(false)
	return startBench(ctx, l, options), how
}

// fill stores a new collection. like says what kind of objects it has.
func (b *bench) fill(ctx context.Context, s size, like meter.Fill) meter.Collection {
	like.Servers = b.servers
	like.Namespace = lab.Unique("list")
	like.Objects = s.Objects
	like.ObjectKiB = s.ObjectKiB
	like.Seed = b.seed
	probe.Ask(ctx, b.meter, like)
	return like.Collection
}

// lists returns a collection as the trial reads it, and as the control does.
func (b *bench) lists(c meter.Collection, format meter.Format, how buffering) (trial, control meter.List) {
	return meter.List{Server: b.servers[0], Collection: c, Format: format},
		meter.List{Server: b.servers[1], Collection: c, Format: how.format(format)}
}

// arm takes each sample with one request to the meter.
func (b *bench) arm(ctx context.Context, name string, request probe.Request[float64]) perf.Arm {
	return perf.Arm{Name: name, Sample: func() float64 { return probe.Ask(ctx, b.meter, request) }}
}

func (b *bench) read(ctx context.Context, list meter.List) meter.Contents {
	return probe.Ask(ctx, b.meter, meter.Read{List: list})
}

func (b *bench) memoryPlan() perf.Plan {
	return perf.Plan{Unit: "MiB", Rounds: perf.MinRounds, Seed: b.seed}
}
