package multicluster

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/haruspex/haruspex/internal/protocol/traffic"
)

const (
	perSecond = 20
	// failsOverWithin is the bound that the claim states.
	failsOverWithin = 30 * time.Second
	// judgedSeconds follow it.
	judgedSeconds = 10
	// slowAfter keeps a connection that is tried again and again from hiding an outage.
	slowAfter = 3 * time.Second
	// goesWithin is ample for a pod with a grace period of 1 s. A cluster that takes longer is too busy to be judged.
	goesWithin = 15 * time.Second
)

// second is what became of the requests that were sent in one.
type second struct {
	// Here and Peer were answered by the pod of that cluster.
	Here   int `json:"here"`
	Peer   int `json:"peer"`
	Slow   int `json:"slow"`
	Failed int `json:"failed"`
}

func (s second) sent() int { return s.Here + s.Peer + s.Slow + s.Failed }

// timeline is the load on one Service. Times are in seconds from its start.
type timeline struct {
	// The local pod was deleted after DeletedAt, and had gone before GoneAt.
	DeletedAt float64 `json:"deletedAt"`
	GoneAt    float64 `json:"goneAt"`
	// From LateFrom on, the bound has passed since GoneAt, and the name has been looked up again since then.
	LateFrom float64    `json:"lateFrom"`
	Lookups  []lookupAt `json:"lookups"`
	Seconds  []second   `json:"seconds"`
	// PeerOnly is the same load on a Service that only the peer exports. It shows that the peer was within reach.
	PeerOnly []second `json:"peerOnly,omitempty"`
}

// lookupAt is a lookup of the Service's name, which began no earlier than At.
type lookupAt struct {
	At     float64 `json:"at"`
	Result lookup  `json:"result"`
}

// secondsOf sorts one Service's requests into the whole seconds before end. here and peer are the servers' names.
func secondsOf(requests []traffic.Sent, service, here, peer string, end time.Duration) []second {
	all := make([]second, end/time.Second)
	for _, request := range requests {
		at := int(request.At / time.Second)
		if request.Model != service || at >= len(all) {
			continue
		}
		switch {
		case request.Backend != here && request.Backend != peer:
			all[at].Failed++
		case request.Took > slowAfter:
			all[at].Slow++
		case request.Backend == here:
			all[at].Here++
		default:
			all[at].Peer++
		}
	}
	return all
}

func sum(seconds []second) (total second) {
	for _, s := range seconds {
		total = second{total.Here + s.Here, total.Peer + s.Peer, total.Slow + s.Slow, total.Failed + s.Failed}
	}
	return total
}

func (t timeline) index(moment float64) int { return max(0, min(int(moment), len(t.Seconds))) }

func (t timeline) beforeLoss() []second { return t.Seconds[:t.index(t.DeletedAt)] }

func (t timeline) sinceLoss() []second { return t.Seconds[t.index(t.DeletedAt):] }

// pastBound are the seconds that are too late by any account of when the pod was lost.
func (t timeline) pastBound() []second { return t.Seconds[t.index(math.Ceil(t.LateFrom)):] }

// lookupsAfterBound counts them by result, for a loss at that moment.
func (t timeline) lookupsAfterBound(loss float64) map[lookup]int {
	results := map[lookup]int{}
	for _, l := range t.Lookups {
		if l.At >= loss+failsOverWithin.Seconds() {
			results[l.Result]++
		}
	}
	return results
}

// failedWhilePeerWasWell counts the late failures around which the peer answered all its own requests.
func (t timeline) failedWhilePeerWasWell() (failed int) {
	for at := t.index(math.Ceil(t.LateFrom)); at < min(len(t.Seconds), len(t.PeerOnly)); at++ {
		around := sum(t.PeerOnly[max(0, at-1):min(at+2, len(t.PeerOnly))])
		if around.Peer > 0 && around.Peer == around.sent() {
			failed += t.Seconds[at].Failed
		}
	}
	return failed
}

// outage is from the deletion until the peer answers every request. It errs on the long side.
func (t timeline) outage() float64 {
	for at := len(t.Seconds) - 1; at >= t.index(t.DeletedAt); at-- {
		if t.Seconds[at].Peer < t.Seconds[at].sent() {
			return float64(at+1) - t.DeletedAt
		}
	}
	return 0
}

// isLoadedAsDesigned depends on nothing that the peer does.
func (t timeline) isLoadedAsDesigned() (bool, error) {
	if sum(t.beforeLoss()).Here == 0 {
		return false, errors.New("the local pod answered no request before it was deleted")
	}
	if judged := t.pastBound(); len(judged) < judgedSeconds || 10*sum(judged).sent() < 9*perSecond*len(judged) {
		return false, fmt.Errorf("too few requests were sent after the bound: %d in %d s", sum(judged).sent(), len(judged))
	}
	uneven := 0
	for _, s := range t.sinceLoss() {
		if s.sent() < perSecond/2 {
			uneven++
		}
	}
	if 10*uneven > len(t.sinceLoss()) {
		return false, fmt.Errorf("the generator fell behind the clock in %d of %d seconds, so the node may be short of CPU",
			uneven, len(t.sinceLoss()))
	}
	return true, nil
}

func (t timeline) failsOver() (bool, error) {
	lookups := t.lookupsAfterBound(t.DeletedAt)
	alwaysResolves := len(lookups) == 1 && lookups[hasAddress] > 0
	switch {
	case alwaysResolves && t.outage() <= failsOverWithin.Seconds():
		return true, nil
	case t.GoneAt-t.DeletedAt > goesWithin.Seconds():
		return false, fmt.Errorf("the pod took %.0f s to go, so the cluster may be too busy", t.GoneAt-t.DeletedAt)
	case t.lookupsAfterBound(t.GoneAt)[noSuchName] > 0 && sum(t.PeerOnly).Peer == sum(t.PeerOnly).sent():
		return false, nil
	case !alwaysResolves:
		return false, errors.New("the name did not always resolve after the bound")
	case t.failedWhilePeerWasWell() > 0:
		return false, nil
	default:
		return false, fmt.Errorf("requests were lost or slow for %.0f s, but a busy node, the time that a lookup takes "+
			"or the link to the peer may be why", t.outage())
	}
}
