package neighbors_test

import (
	"context"
	"math"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

func TestTheGPUWalksATreeToTheSameAnswers(t *testing.T) {
	defer func(pairs float64) { backend.MinWalkedPairs = pairs }(backend.MinWalkedPairs)
	backend.MinWalkedPairs = 0
	onGPU, onCPU, most := gputest.GPU(t), gputest.CPU(t), 700
	if gputest.Thorough(t) {
		most = 5000
	}
	gputest.Check(t, 40, func(t *rapid.T) {
		rows, cols := testrows.Hostile(t, most), rapid.IntRange(1, 16).Draw(t, "kept columns")
		for i, row := range rows {
			rows[i] = row[:min(cols, len(row))]
		}
		for i, every := 0, rapid.SampledFrom([]int{0, 1, 3, 500}).Draw(t, "zeros"); every > 0 && i < len(rows); i += every {
			clear(rows[i])
		}
		metric := rapid.SampledFrom([]data.Metric{data.Euclidean, data.Cosine, data.Manhattan}).Draw(t, "metric")
		x, queries := reference.InPrecision(t, slices.Concat(rows, rows[:1]), rapid.Bool().Draw(t, "single")), matrix(len(rows[0]), append(testrows.Centers(t, rows, 70), make([]float64, len(rows[0]))...)...)
		model, k := must(neighbors.NearestNeighbors{Metric: metric}.Fit(onCPU, x)), rapid.IntRange(1, min(len(rows), 70)).Draw(t, "k")
		answers := func(ctx context.Context) [2]neighbors.Neighbors {
			return [...]neighbors.Neighbors{must(model.TrainingKNeighbors(ctx, k)), must(model.KNeighbors(ctx, queries, k))}
		}
		if !reflect.DeepEqual(answers(onGPU), answers(onCPU)) {
			t.Fatal("the back ends differ")
		}
	})
	model := must(neighbors.NearestNeighbors{}.Fit(onGPU, matrix(1, 0.0)))
	same(t, "a query with NaN", second(model.KNeighbors(onGPU, matrix(1, math.NaN()), 1)).Error(),
		"NearestNeighbors.KNeighbors: X has NaN at row 0, column 0: every value must be finite")
}
