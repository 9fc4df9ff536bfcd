// Command logs runs Trillian in memory, and a certificate transparency log on it. Trillian's own programs need a
// database, because they are two. It serves Trillian's port, for Rekor, at /trillian-port.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/google/certificate-transparency-go/trillian/ctfe"
	"github.com/google/certificate-transparency-go/trillian/ctfe/configpb"
	"github.com/google/trillian"
	"github.com/google/trillian/client"
	"github.com/google/trillian/crypto/keys"
	"github.com/google/trillian/crypto/keys/der"
	"github.com/google/trillian/crypto/keyspb"
	"github.com/google/trillian/extension"
	"github.com/google/trillian/monitoring"
	"github.com/google/trillian/quota"
	"github.com/google/trillian/storage/memory"
	"github.com/google/trillian/testonly/integration"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
)

func main() {
	listen := flag.String("listen", "", "the address of the certificate log")
	roots := flag.String("roots", "", "a PEM file with the authorities whose certificates it takes")
	key := flag.String("key", "", "its private key, in DER form")
	flag.Parse()

	ctx, storage := context.Background(), memory.NewTreeStorage()
	env := must(integration.NewLogEnvWithRegistry(ctx, 1, extension.Registry{
		AdminStorage: memory.NewAdminStorage(storage),
		LogStorage:   memory.NewLogStorage(storage, nil),
		QuotaManager: quota.Noop(),
	}))
	tree := must(client.CreateAndInitTree(ctx, &trillian.CreateTreeRequest{Tree: &trillian.Tree{
		TreeType: trillian.TreeType_LOG, TreeState: trillian.TreeState_ACTIVE, MaxRootDuration: durationpb.New(time.Hour),
	}}, env.Admin, env.Log))

	keys.RegisterHandler(&keyspb.PrivateKey{}, der.FromProto)
	config := must(ctfe.ValidateLogConfig(&configpb.LogConfig{
		LogId: tree.TreeId, Prefix: "ct", RootsPemFile: []string{*roots},
		PrivateKey: must(anypb.New(&keyspb.PrivateKey{Der: must(os.ReadFile(*key))})),
	}))
	instance := must(ctfe.SetUpInstance(ctx, ctfe.InstanceOptions{
		Validated: config, Client: env.Log, Deadline: time.Minute,
		MetricFactory: monitoring.InertMetricFactory{}, RequestLog: new(ctfe.DefaultRequestLog),
	}))
	for path, handler := range instance.Handlers {
		http.Handle(path, handler)
	}
	http.HandleFunc("/trillian-port", func(w http.ResponseWriter, _ *http.Request) {
		_, port, _ := net.SplitHostPort(env.Address)
		fmt.Fprint(w, port)
	})
	log.Fatal(http.ListenAndServe(*listen, nil))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
