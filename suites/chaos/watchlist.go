package chaos

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
)

// The objects together are larger than what HTTP/2 lets a client buffer, so the server is still sending when it dies.
const objects, objectKiB, changed = 300, 32, 20

// tap is an informer's transport.
// It notes each stream, can stall the first halfway, and can keep the informer from coming back.
type tap struct {
	next http.RoundTripper
	log  *chaos.Log
	// stalled, if set, is closed when the first stream has stopped being read.
	stalled chan struct{}
	// open is closed to let the informer read on, and connect again.
	open    chan struct{}
	streams atomic.Int32
}

const streamed = "asked for a watch with the initial objects"

func askedFor(request *http.Request) string {
	switch query := request.URL.Query(); {
	case !query.Has("watch"):
		return "asked for a list"
	case query.Has("sendInitialEvents"):
		return streamed
	default:
		return "asked for a watch"
	}
}

func (t *tap) RoundTrip(request *http.Request) (*http.Response, error) {
	first := t.streams.Add(1) == 1
	if !first {
		t.wait(request.Context())
	}
	t.log.Add(time.Now(), askedFor(request))
	response, err := t.next.RoundTrip(request)
	if err == nil && first && t.stalled != nil {
		stall := stalling(sync.OnceFunc(func() {
			close(t.stalled)
			t.wait(request.Context())
		}))
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.MultiReader(io.LimitReader(response.Body, 1<<20), stall, response.Body), response.Body}
	}
	return response, err
}

func (t *tap) wait(ctx context.Context) {
	select {
	case <-t.open:
	case <-ctx.Done():
	}
}

// stalling is an empty reader that takes its time.
type stalling func()

func (stall stalling) Read([]byte) (int, error) {
	stall()
	return 0, io.EOF
}

func startInformer(ctx context.Context, l *lab.Lab, t *tap) toolscache.SharedInformer {
	config := l.Framework.ClientConfig()
	config.DisableCompression = true
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		t.next = next
		return t
	})
	client, err := kubernetes.NewForConfig(config)
	lab.Check(err, "making a client")
	source := toolscache.NewFilteredListWatchFromClient(client.CoreV1().RESTClient(), "configmaps", l.Namespace,
		func(options *metav1.ListOptions) { options.LabelSelector = lab.RunLabel })
	informer := toolscache.NewSharedInformer(source, &corev1.ConfigMap{}, 0)
	go informer.RunWithContext(ctx)
	return informer
}

// view is an informer's store, against the server's own list.
type view struct {
	Timeline chaos.Timeline `json:"timeline"`
	// SyncedAtCut tells a stream that was cut during its initial objects from one that was cut after them.
	SyncedAtCut bool `json:"syncedAtCut"`
	Objects     int  `json:"objects"`
	Missing     int  `json:"missing"`
	Extra       int  `json:"extra"`
	Stale       int  `json:"stale"`
}

func versionsIn(informer toolscache.SharedInformer) map[string]string {
	versions := map[string]string{}
	for _, item := range informer.GetStore().List() {
		versions[item.(metav1.Object).GetName()] = item.(metav1.Object).GetResourceVersion()
	}
	return versions
}

func viewOf(held map[string]string, truth []corev1.ConfigMap) view {
	v := view{Objects: len(truth), Extra: len(held)}
	for _, object := range truth {
		version, has := held[object.Name]
		if !has {
			v.Missing++
			continue
		}
		if v.Extra--; version != object.ResourceVersion {
			v.Stale++
		}
	}
	return v
}

func (v view) isExact() bool { return v.Missing+v.Extra+v.Stale == 0 }

func observeInformers(ctx context.Context, l *lab.Lab) claim.Arms[[]view] {
	configMaps, random := l.Client.CoreV1().ConfigMaps(l.Namespace), rand.NewChaCha8([32]byte{byte(l.Seed())})
	object := func(i int) *corev1.ConfigMap {
		o := &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("object-%03d", i)},
			BinaryData: map[string][]byte{"data": make([]byte, objectKiB<<10)},
		}
		_, _ = random.Read(o.BinaryData["data"]) // never fails
		l.Label(o)
		return o
	}
	for i := range objects {
		_, err := configMaps.Create(ctx, object(i), metav1.CreateOptions{})
		lab.Check(err, "creating the objects")
	}

	story, open := chaos.Begin(ctx, l), make(chan struct{})
	taps := []*tap{{log: story.NewLog(), open: open, stalled: make(chan struct{})}, {log: story.NewLog(), open: open}}
	informers := []toolscache.SharedInformer{startInformer(ctx, l, taps[0]), startInformer(ctx, l, taps[1])}
	lab.Await(ctx, "one informer to stall and the other to sync", func(context.Context) (bool, error) {
		select {
		case <-taps[0].stalled:
			return informers[1].HasSynced(), nil
		default:
			return false, nil
		}
	})
	story.Inject(ctx, "apiserver-kill", chaos.Target{})
	syncedAtCut, heldAtCut := []bool{informers[0].HasSynced(), informers[1].HasSynced()}, versionsIn(informers[1])
	story.Heal(ctx)
	for i := range changed { // among those that both informers have been sent
		_, err := configMaps.Create(ctx, object(objects+i), metav1.CreateOptions{})
		lab.Check(err, "changing the objects")
		_, err = configMaps.Update(ctx, object(i*objects/changed), metav1.UpdateOptions{})
		lab.Check(err, "changing the objects")
		err = configMaps.Delete(ctx, object(i*objects/changed+1).Name, metav1.DeleteOptions{})
		lab.Check(err, "changing the objects")
	}
	truth, err := configMaps.List(ctx, metav1.ListOptions{LabelSelector: lab.RunLabel})
	lab.Check(err, "listing the objects")

	close(open)
	var arms claim.Arms[[]view]
	for i, informer := range informers {
		var v view
		lab.Within(ctx, time.Minute, "waiting for the informer", func(context.Context) (bool, error) {
			v = viewOf(versionsIn(informer), truth.Items)
			return v.isExact(), nil
		})
		v.Timeline, v.SyncedAtCut = taps[i].log.Timeline(), syncedAtCut[i]
		arms.Trial = append(arms.Trial, v)
	}
	left := viewOf(heldAtCut, truth.Items)
	left.Timeline, left.SyncedAtCut = arms.Trial[1].Timeline, true
	arms.Control = []view{left}
	return arms
}

func (v view) wasCutAndCameBack() bool {
	t := v.Timeline
	return v.Objects == objects && t.Saw(streamed, 0, t.Faults[0].StruckAt) &&
		len(t.Between(t.Faults[0].LandedAt, forever)) > 0
}

var watchListIsComplete = claim.Describe(claim.Claim[[]view]{
	ID:       "chaos/watch-list-is-complete",
	Revision: 2,
	Statement: "A client-go informer whose stream is interrupted when the API server is killed ends " +
		"up with exactly the server's objects.",
	Method: claim.Method{
		Trial: "Two informers are running when the API server is killed. One has received only some of its 300 initial " +
			"objects, and the other has synced. Before they can reconnect, 20 objects are added, 20 changed and 20 deleted.",
		Control: "A snapshot of the second informer's cache from the time of the kill lacks each of those changes.",
	},
	Remedy:  "Turn the WatchListClient gate off in clients, and report it to Kubernetes.",
	Level:   claim.Required,
	Profile: claim.Chaos,
	Needs:   chaos.Needs("apiserver-kill"),
	Alone:   true,
	Timeout: timeout,
	Observe: observeInformers,
	Premise: Every(And(
		chaos.Suffer("apiserver-kill"),
		Show("an interrupted stream, and a new request after it", view.wasCutAndCameBack),
	)),
	Control: InOrder(And(HaveField("Missing", changed), HaveField("Extra", changed), HaveField("Stale", changed))),
	Holds: And(
		InOrder(HaveField("SyncedAtCut", false), HaveField("SyncedAtCut", true)),
		Every(Show("exactly the server's objects", view.isExact)),
	),
})
