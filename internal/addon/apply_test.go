package addon

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/haruspex/haruspex/internal/manifest"
)

func parse(t *testing.T, text string) []manifest.Object {
	t.Helper()
	objects, err := (&manifest.Reader{Stdin: strings.NewReader(text)}).Read([]string{manifest.Stdin})
	NewWithT(t).Expect(err).To(Succeed())
	return objects
}

const (
	// No rule of spelling gives this kind's plural.
	mouse     = `{"apiVersion":"example.com/v1","kind":"Mouse","metadata":{"name":"m","namespace":"lab"}`
	mousePath = "/apis/example.com/v1/namespaces/lab/mice/m"
	discovery = `{"groupVersion":"example.com/v1","resources":[{"name":"mice","kind":"Mouse","namespaced":true}]}`
	unready   = `,"status":{"conditions":[{"type":"Ready","status":"False"}]}}`
)

// serve starts an API server that has only these routes, and returns its settings.
func serve(t *testing.T, routes map[string]http.HandlerFunc) *rest.Config {
	t.Helper()
	mux := http.NewServeMux()
	mux.Handle("GET /api", answer(`{"versions":["v1"]}`))
	mux.Handle("GET /apis", answer(`{"groups":[]}`))
	for pattern, handler := range routes {
		mux.Handle(pattern, handler)
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL, QPS: -1}
}

func answer(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, body)
	}
}

// onceThen has first answer one request, and rest all the others.
func onceThen(first, rest http.HandlerFunc) http.HandlerFunc {
	var asked atomic.Bool
	return func(w http.ResponseWriter, r *http.Request) {
		if asked.Swap(true) {
			rest(w, r)
		} else {
			first(w, r)
		}
	}
}

func TestAnObjectIsAppliedOnceItsKindIsServedAndThenAwaited(t *testing.T) {
	g := NewWithT(t)
	var applied, seenReady atomic.Bool
	config := serve(t, map[string]http.HandlerFunc{
		"GET /apis/example.com/v1": onceThen(http.NotFound, answer(discovery)),
		"PATCH " + mousePath: onceThen(http.NotFound, func(w http.ResponseWriter, r *http.Request) {
			applied.Store(r.Header.Get("Content-Type") == "application/apply-patch+yaml" &&
				r.URL.Query().Get("force") == "true" && r.URL.Query().Get("fieldManager") == "haruspex")
			answer(mouse+"}")(w, r)
		}),
		"GET " + mousePath: onceThen(answer(mouse+unready), func(w http.ResponseWriter, r *http.Request) {
			seenReady.Store(true)
			answer(mouse+"}")(w, r)
		}),
	})
	g.Expect(applyAndWait(t.Context(), config, parse(t, mouse+"}"))).To(Succeed())
	g.Expect(applied.Load()).To(BeTrue())
	g.Expect(seenReady.Load()).To(BeTrue())
}

func TestARefusedObjectEndsTheInstallation(t *testing.T) {
	config := serve(t, map[string]http.HandlerFunc{
		"GET /apis/example.com/v1": answer(discovery),
		"PATCH " + mousePath: func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "no mice here", http.StatusForbidden)
		},
	})
	NewWithT(t).Expect(applyAndWait(t.Context(), config, parse(t, mouse+"}"))).
		To(MatchError(And(HavePrefix("Mouse lab/m: "), ContainSubstring("no mice here"))))
}

func TestTheDeadlineNamesTheObjectThatWasNotReady(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	config := serve(t, map[string]http.HandlerFunc{
		"GET /apis/example.com/v1": answer(discovery),
		"PATCH " + mousePath:       answer(mouse + "}"),
		"GET " + mousePath: func(w http.ResponseWriter, r *http.Request) {
			cancel(errors.New("too late"))
			answer(mouse+unready)(w, r)
		},
	})
	NewWithT(t).Expect(applyAndWait(ctx, config, parse(t, mouse+"}"))).To(MatchError("Mouse lab/m: too late"))
}
