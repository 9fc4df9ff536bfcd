// Command web is the example service of docs/check-resilience.md.
// Like most real ones, it takes a while to start, and it closes its port as soon as it is told to stop.
package main

import (
	"context"
	"flag"
	"log"
	"net/http"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	warmUp := flag.Duration("warm-up", 4*time.Second, "how long it takes to start")
	needs := flag.String("needs", "", "a URL that must answer for each request")
	flag.Parse()
	stopping, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	select {
	case <-time.After(*warmUp):
	case <-stopping.Done():
		return
	}
	http.HandleFunc("/healthz", func(w http.ResponseWriter, r *http.Request) {
		if *needs != "" && !answers(r.Context(), *needs) {
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	server := &http.Server{Addr: ":8080", ReadHeaderTimeout: time.Minute}
	go func() { log.Println(server.ListenAndServe()) }()
	<-stopping.Done()
	log.Println(server.Shutdown(context.Background()))
}

func answers(ctx context.Context, url string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
