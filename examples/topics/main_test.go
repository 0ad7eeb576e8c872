package main

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func TestTheEmbeddingsAreUploadedOnce(t *testing.T) {
	// The rows are wide enough to outweigh all else that goes up, such as the components and the graph.
	const rows, cols = 90, 256
	random, x := rand.New(rand.NewPCG(1, 2)), mat.NewDense(rows, cols, nil)
	x.Apply(func(row, col int, _ float64) float64 {
		if col%3 == row%3 {
			return 20 + random.NormFloat64()
		}
		return random.NormFloat64()
	}, x)
	embeddings, picture := filepath.Join(t.TempDir(), "e.npy"), filepath.Join(t.TempDir(), "topics.png")
	if err := dataio.WriteNPY(embeddings, x); err != nil {
		t.Fatal(err)
	}

	var profile accel.Profile
	var printed strings.Builder
	if err := run(accel.WithProfile(gputest.GPU(t), &profile), embeddings, picture, &printed); err != nil {
		t.Fatal(err)
	}
	if want := "topic 0: 30 rows\ntopic 1: 30 rows\ntopic 2: 30 rows\nno topic: 0 rows\n"; !strings.HasSuffix(printed.String(), want) {
		t.Errorf("it printed\n%s", &printed)
	}
	if _, err := os.Stat(picture); err != nil {
		t.Error(err)
	}
	uploaded := int64(0)
	for _, method := range profile.Methods() {
		uploaded += method.UploadBytes
	}
	if size := int64(8 * rows * cols); uploaded < size || uploaded >= 2*size {
		t.Errorf("%d bytes went up for an input of %d\n%s", uploaded, size, profile.MethodTable())
	}
}
