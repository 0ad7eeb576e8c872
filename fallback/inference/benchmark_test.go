package inference_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/fallback/inference"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/packed"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/testtrees"
)

func BenchmarkPredict(b *testing.B) {
	for _, c := range testtrees.Benchmarks {
		b.Run(c.Name, func(b *testing.B) {
			m := packed.New(c.Grow(), ops.Link{Func: ops.SigmoidLink})
			x32, x64 := testtrees.Uniform[float32](c.Shape, c.Rows/100), testtrees.Uniform[float64](c.Shape, c.Rows/100)
			b.Run("batch32", func(b *testing.B) { benchmarkBatch(b, m, x32) })
			b.Run("batch64", func(b *testing.B) { benchmarkBatch(b, m, x64) })
			b.Run("row32", func(b *testing.B) { benchmarkRow(b, m, x32.Float32s, c.Cols) })
			b.Run("row64", func(b *testing.B) { benchmarkRow(b, m, x64.Float64s, c.Cols) })
		})
	}
}

func benchmarkBatch(b *testing.B, m *packed.Model, x matrix.Host) {
	op, err := inference.Open(b.Context(), matrix.OnHost(x), m)
	classes := make([]int, 1+len(m.Ensemble.Base))
	for err == nil && b.Loop() {
		_, err = op.Labels(classes)
	}
	require.NoError(b, err)
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*x.Rows), "ns/row")
}

func benchmarkRow[T matrix.Float](b *testing.B, m *packed.Model, values []T, cols int) {
	_, err := inference.ClassOfRow(m, values[:cols])
	for at := 0; err == nil && b.Loop(); at = (at + cols) % len(values) {
		_, err = inference.ClassOfRow(m, values[at:][:cols])
	}
	require.NoError(b, err)
}
