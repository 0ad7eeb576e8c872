package ivf_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator/ivf"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

func wrap(h matrix.Host) *data.Matrix { return matrix.Wrap[data.Matrix](matrix.OnHost(h)) }

func row(h matrix.Host, i int) []float32 { return h.Float32s[i*h.Cols:][:h.Cols] }

// keep returns a corpus that must have a file.
func keep(ctx context.Context, t *testing.T, rows matrix.Host, s ivf.Settings) *backend.Corpus {
	t.Helper()
	corpus, _, err := ivf.Keep(ctx, "test", wrap(rows), s)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, corpus.Close()) })
	require.NotNil(t, corpus.File(), "the corpus searches exactly")
	return corpus
}

func nearest(ctx context.Context, t *testing.T, corpus *backend.Corpus, queries *data.Matrix, k int) ops.Neighbors {
	t.Helper()
	found, err := corpus.Nearest(ctx, "test", queries, k)
	require.NoError(t, err)
	return found
}
