package gpu

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/setting"
	"github.com/haruspex/haruspex/internal/protocol/emulator"
	"github.com/haruspex/haruspex/internal/session"
)

const auto = "auto"

var chosen = setting.Choice("gpu",
	"GPU claims: the `provider`: auto, hami, dra, emulated or emulated-dra. Only auto falls back to the emulator",
	auto, string(HAMi), string(DRA), string(Emulated), string(EmulatedDRA))

// Route is a way to a card.
type Route int

// The routes.
const (
	// AnyProvider is whatever --gpu names.
	AnyProvider Route = iota
	// ThroughDRA is a DRA driver.
	ThroughDRA
	// AnyCard is AnyProvider for a claim that a whole card will do for, so NVIDIA's device plugin counts too.
	AnyCard
	// severalCards is AnyCard with the emulator's DRA driver, which has two cards, in place of its device plugin.
	severalCards
)

// providers are in the order of preference.
func (r Route) providers() []Provider {
	switch provider := Provider(*chosen); {
	case r == AnyProvider && provider == auto:
		return []Provider{HAMi, DRA, Emulated}
	case r == AnyCard && provider == auto:
		return []Provider{HAMi, DRA, DevicePlugin, Emulated}
	case r == severalCards && provider == auto:
		return []Provider{HAMi, DRA, DevicePlugin, EmulatedDRA}
	case r == severalCards && provider == Emulated:
		return []Provider{EmulatedDRA}
	case r != ThroughDRA:
		return []Provider{provider}
	case provider == auto:
		return []Provider{DRA, EmulatedDRA}
	case provider == HAMi || provider == DRA:
		return []Provider{DRA}
	default:
		return []Provider{EmulatedDRA}
	}
}

// lastResort names the provider that a new cluster has, if any. The two emulators share no card.
func (r Route) lastResort() string {
	providers := r.providers()
	return string(providers[len(providers)-1])
}

// ProbeImage is the image of a Tenant.
var ProbeImage = need.Need{Name: "gpu-probe", AddOn: "gpu-probe"}

// hardware tells a user's cluster that has no GPU from one whose GPUs cannot be used. No emulator is installed there.
var hardware = need.Need{
	Name: "gpu-hardware",
	Rights: []need.Right{
		need.ToReadNodes, need.To("create get list delete", "resourceclaims.resource.k8s.io"),
		need.To("list", "deviceclasses.resource.k8s.io").In(need.Everywhere),
		need.To("list", "resourceslices.resource.k8s.io").In(need.Everywhere),
	},
	Check: func(ctx context.Context, cluster need.Cluster) (*need.Missing, error) {
		if session.From(ctx).Existing == nil || *chosen != auto {
			return nil, nil
		}
		nodes, err := cluster.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		if err != nil || slices.ContainsFunc(nodes.Items, offersGPUs) {
			return nil, err
		}
		if published, err := cardsOfDrivers(ctx, cluster.Client); err != nil || len(published) > 0 {
			return nil, err
		}
		for _, provider := range []Provider{HAMi, DRA, EmulatedDRA} {
			if found, err := diagnose(ctx, cluster.Client, provider); err != nil || found != nil {
				return nil, err // the route's own need says what is wrong
			}
		}
		return &need.Missing{Finding: "no node offers a GPU", Supply: "use a cluster with GPUs", NotApplicable: true}, nil
	},
}

func offersGPUs(node corev1.Node) bool {
	for name, amount := range node.Status.Capacity {
		if strings.Contains(string(name), "gpu") && !amount.IsZero() || strings.HasPrefix(string(name), "nvidia.com/") {
			return true
		}
	}
	return false
}

// Needs returns all that Open takes, followed by more.
func (r Route) Needs(more ...need.Need) []need.Need {
	name := "gpu"
	switch r {
	case ThroughDRA:
		name = "dra-driver"
	case severalCards:
		name = "gpus"
	}
	needs := []need.Need{ProbeImage, r.emulator(name+"-emulator", EmulatedDRA, emulator.DRA)}
	if r == AnyProvider || r == AnyCard {
		needs = append(needs, r.emulator("device-plugin-emulator", Emulated, emulator.DevicePlugin))
	}
	if r != ThroughDRA {
		needs = append(needs, toPromptScheduler)
	}
	// Claims fill the card, so they take turns, and real workloads would have to wait.
	needs = append(needs, hardware, need.Need{
		Name:     name,
		Lane:     "gpu",
		LanePart: r.lastResort,
		Consent:  need.Intrusive,
		Check: r.check(func(own cards) *need.Missing {
			if own.first(false) != nil {
				return nil
			}
			if r == ThroughDRA && *chosen == string(HAMi) {
				return &need.Missing{
					Finding:       "no DRA driver publishes a GPU",
					Supply:        "install one, or use --gpu auto",
					NotApplicable: true,
				}
			}
			return &need.Missing{
				Finding: fmt.Sprintf("no ready node has a usable GPU of the provider %s", r.providers()[0]),
				Supply:  "install that provider, or choose another with --gpu",
			}
		}),
	})
	return append(needs, more...)
}

func (r Route) emulator(name string, provider Provider, addOn string) need.Need {
	return need.Need{
		Name: name, AddOn: addOn, Wanted: func() bool { return slices.Contains(r.providers(), provider) },
		Present: func(ctx context.Context, client kubernetes.Interface) (bool, error) {
			own, err := r.usable(ctx, client)
			if found, ok := errors.AsType[*trouble](err); ok {
				return found.provider.isReal(), nil
			}
			return len(own) > 0 && own[0].Provider != provider, err
		},
	}
}

func (r Route) check(lacks func(cards) *need.Missing) func(context.Context, need.Cluster) (*need.Missing, error) {
	return func(ctx context.Context, cluster need.Cluster) (*need.Missing, error) {
		own, err := r.usable(ctx, cluster.Client)
		if found, ok := errors.AsType[*trouble](err); ok && found.sound {
			return &need.Missing{
				Finding: found.Error(),
				Supply:  "let the run use one of its GPUs, or choose another provider with --gpu",
			}, nil
		}
		if err != nil { // a broken provider too: that is inconclusive, and no skip
			return nil, err
		}
		return lacks(own), nil
	}
}

// With is a need for a card that has something. Put it after Needs.
func (r Route) With(name string, has func(Card) bool, missing need.Missing) need.Need {
	return need.Need{Name: name, Check: r.check(func(own cards) *need.Missing {
		if card := own.first(false); card != nil && has(*card) {
			return nil
		}
		return &missing
	})}
}

// TaintedCard is a DRA device that its driver has tainted. No claim taints a real one.
var TaintedCard = need.Need{Name: "tainted-device", Check: ThroughDRA.check(func(own cards) *need.Missing {
	if own.first(true) != nil {
		return nil
	}
	return &need.Missing{
		Finding:       "the DRA driver has tainted none of its GPUs",
		Supply:        "use --gpu emulated",
		NotApplicable: true,
	}
})}
