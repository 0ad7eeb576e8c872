package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/neighbors"
)

type exchange struct {
	request, body string
	status        int
	reply         string // the whole of an answer, or part of an error
}

// converse starts the service on loopback, has some exchanges with it, and interrupts it.
func converse(t *testing.T, path string, exchanges []exchange) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ended := make(chan error, 1)
	go func() { ended <- serve(ctx, listener, path, neighbors.NearestNeighbors{Recall: 0.95}, 2) }()
	client := &http.Client{Transport: &http.Transport{}}
	for _, e := range exchanges {
		method, target, _ := strings.Cut(e.request, " ")
		request, err := http.NewRequestWithContext(ctx, method, "http://"+listener.Addr().String()+target, strings.NewReader(e.body))
		require.NoError(t, err)
		response, err := client.Do(request)
		require.NoError(t, err)
		reply, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, e.status, response.StatusCode, "%s %.80s: %s", e.request, e.body, reply)
		if e.status == http.StatusOK {
			assert.JSONEq(t, e.reply, string(reply), "%s %s", e.request, e.body)
		} else {
			assert.Contains(t, string(reply), e.reply)
		}
	}
	interrupt()
	require.NoError(t, <-ended)
}

func TestVectorsAreAddedFilteredDeletedAndKeptOverARestart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "search.collection")
	converse(t, path, []exchange{
		{"POST /search", `{"vector": [0, 0]}`, 200, `{"hits": []}`},
		{"PUT /vectors/acme/intro", `{"vector": [3, 4]}`, 200, `{"count": 1}`},
		{"PUT /vectors/acme/faq", `{"vector": [9, 9]}`, 200, `{"count": 2}`},
		{"PUT /vectors/acme/faq", "\ufeff" + `{"vector": [0, 2]}`, 200, `{"count": 2}`},
		{"PUT /vectors/acme2/a/007", `{"vector": [1, 0]}`, 200, `{"count": 3}`},
		{"POST /search", `{"vector": [0, 0], "k": 2}`, 200, `{"hits": [{"id": "acme2/a/007", "distance": 1}, {"id": "acme/faq", "distance": 2}]}`},
		{"POST /search", `{"vector": [0, 0], "k": 1, "tenant": "acme"}`, 200, `{"hits": [{"id": "acme/faq", "distance": 2}]}`},
		{"POST /search", `{"vector": [0, 0], "ids": ["acme/intro", "none"]}`, 200, `{"hits": [{"id": "acme/intro", "distance": 5}]}`},
		{"POST /search", `{"vector": [0, 0], "ids": []}`, 200, `{"hits": []}`},
		{"POST /search", `{"vector": [0, 0], "tenant": ""}`, 200, `{"hits": []}`},
		{"DELETE /vectors/acme/faq", "", 200, `{"count": 2}`},
	})
	converse(t, path, []exchange{
		{"POST /search", `{"vector": [0, 0], "tenant": "acme"}`, 200, `{"hits": [{"id": "acme/intro", "distance": 5}]}`},
		{"GET /vectors/acme/intro", "", 200, `{"vector": [3, 4]}`},
		{"GET /vectors/acme/faq", "", 404, "no vector"},
		{"DELETE /vectors/acme/faq", "", 404, "no vector"},
	})
}

func TestBadRequestsAreRefusedWithTheirCause(t *testing.T) {
	converse(t, filepath.Join(t.TempDir(), "search.collection"), []exchange{
		{"PUT /vectors/acme/a", `{"vector": [1, 2, 3]}`, 422, "is 3, but must be 2"},
		{"PUT /vectors/acme/a", `{"vector": [1, null]}`, 400, "not null"},
		{"PUT /vectors/acme/a", `{"vector": [1, 1e39]}`, 400, "1e39"},
		{"PUT /vectors/acme/a", `{"vector": [1, 2]} {}`, 400, "more follows"},
		{"PUT /vectors/acme/a", `{"vector": [` + strings.Repeat(" ", maxBodyBytes), 413, "the body is over"},
		{"POST /search", `{"vector": [0, 0], "tennant": "acme"}`, 400, "tennant"},
		{"POST /search", `{"vector": [0, 0], "k": -1}`, 422, "k is -1"},
		{"POST /search", `{"vector": [0, 0], "tenant": "acme", "ids": []}`, 422, "not both"},
		{"POST /search", `{"vector": [0, 0]}`, 200, `{"hits": []}`},
	})
}
