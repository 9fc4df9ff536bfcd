// Command web is the example service of docs/check-resilience.md.
// Like most real ones, it takes a while to start, and it closes its port as soon as it is told to stop.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	warmUp := flag.Duration("warm-up", 4*time.Second, "how long it takes to start")
	flag.Parse()
	stopping, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	select {
	case <-time.After(*warmUp):
	case <-stopping.Done():
		return
	}
	http.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	server := &http.Server{Addr: ":8080", ReadHeaderTimeout: time.Minute}
	go func() { log.Println(server.ListenAndServe()) }()
	<-stopping.Done()
	log.Println(server.Shutdown(context.Background()))
}
