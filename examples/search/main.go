// Search serves a collection of vectors over HTTP, for several tenants. It saves them every minute and when it is
// interrupted, and starts from that file the next time.
//
//	go run ./examples/search -dimensions 3
//	curl -X PUT 127.0.0.1:8080/vectors/acme/intro -d '{"vector": [0.1, 0.9, 0.2]}'
//	curl 127.0.0.1:8080/search -d '{"vector": [0, 1, 0], "k": 5, "tenant": "acme"}'
//	curl 127.0.0.1:8080/search -d '{"vector": [0, 1, 0], "ids": ["acme/intro", "acme/faq"]}'
//	curl -X DELETE 127.0.0.1:8080/vectors/acme/intro
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

func main() {
	path := flag.String("file", "search.collection", "where the collection is saved")
	dimensions := flag.Int("dimensions", 768, "the length of a vector, for a new collection")
	recall := flag.Float64("recall", 0.95, "the share of the true neighbours to find, or 0 for all, for a new collection")
	address := flag.String("listen", "127.0.0.1:8080", "the address to serve on")
	flag.Parse()
	accel.Install()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", *address)
	if err == nil {
		err = serve(ctx, listener, *path, neighbors.NearestNeighbors{NNeighbors: 10, Metric: data.Cosine, Recall: *recall}, *dimensions)
	}
	if stop(); err != nil {
		log.Fatal(err)
	}
}

// serve answers requests until ctx ends.
func serve(ctx context.Context, listener net.Listener, path string, settings neighbors.NearestNeighbors, dimensions int) error {
	vectors, err := neighbors.LoadCollection[string](ctx, path)
	if errors.Is(err, os.ErrNotExist) {
		vectors, err = neighbors.NewCollection[string](settings, dimensions)
	}
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	log.Printf("serving %d vectors on http://%s", vectors.Len(), listener.Addr())
	server, failed := &http.Server{Handler: newHandler(vectors), ReadTimeout: 10 * time.Second}, make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	for minutes := time.Tick(time.Minute); err == nil && ctx.Err() == nil; {
		select {
		case <-minutes:
			if err := vectors.Save(ctx, path); err != nil {
				log.Print(err) // the last file is still whole
			}
		case err = <-failed:
		case <-ctx.Done():
		}
	}
	ctx = context.WithoutCancel(ctx)
	return errors.Join(err, server.Shutdown(ctx), vectors.Save(ctx, path), vectors.Close())
}
