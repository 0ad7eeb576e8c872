package main

import (
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func TestTheEmbeddingsAreUploadedOnce(t *testing.T) {
	// The rows are wide enough to outweigh all else that is uploaded, such as the components and the graph.
	const rows, cols = 90, 256
	random, x := rand.New(rand.NewPCG(1, 2)), mat.NewDense(rows, cols, nil)
	x.Apply(func(row, col int, _ float64) float64 {
		if col%3 == row%3 {
			return 20 + random.NormFloat64()
		}
		return random.NormFloat64()
	}, x)
	embeddings, picture := filepath.Join(t.TempDir(), "e.npy"), filepath.Join(t.TempDir(), "topics.png")
	require.NoError(t, dataio.WriteNPY(embeddings, x))

	var profile accel.Profile
	var printed strings.Builder
	require.NoError(t, run(accel.WithProfile(gputest.GPU(t), &profile), embeddings, picture, &printed))
	assert.Regexp(t, "topic 0: 30 rows\ntopic 1: 30 rows\ntopic 2: 30 rows\nno topic: 0 rows\n$", printed.String())
	assert.FileExists(t, picture)
	uploaded := int64(0)
	for _, method := range profile.Methods() {
		uploaded += method.UploadBytes
	}
	const size int64 = 8 * rows * cols
	assert.GreaterOrEqual(t, uploaded, size, "bytes uploaded\n%s", profile.MethodTable())
	assert.Less(t, uploaded, 2*size, "bytes uploaded\n%s", profile.MethodTable())
}
