package regress_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cpulinalg "github.com/gpuaccel/gpuaccel/fallback/linalg"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/linear/internal/regress"
)

// watched lists the passes that it serves. It has no others.
type watched struct {
	ops.Matrix
	rows   ops.Matrix
	passes []string
}

func (w *watched) Gather(rows []int) ([]float64, error) { return w.rows.Gather(rows) }

func (w *watched) Gram(r ops.GramRequest) ([]ops.Gram, error) {
	w.passes = append(w.passes, "gram")
	return w.rows.Gram(r)
}

func (w *watched) Loss(o ops.Objective) ops.Loss {
	w.passes = append(w.passes, "loss")
	return w.rows.Loss(o)
}

// problem has a second column that is this far from its first.
func problem(t testing.TB, rows, cols int, apart float64) (ops.Matrix, regress.Problem) {
	random, x, y := rand.New(rand.NewPCG(1, 0)), make([]float64, rows*cols), make([]float64, rows)
	for i := range x {
		if x[i] = random.NormFloat64(); i%cols == 1 {
			x[i] = x[i-1] + apart*x[i]
		}
		y[i/cols] += x[i]
	}
	host := matrix.HostOf(rows, cols, cols, x)
	m, err := cpulinalg.Open(t.Context(), matrix.OnHost(host))
	require.NoError(t, err)
	return m, regress.Problem{Request: centred.Request{Rows: rows, Targets: matrix.HostOf(rows, 1, 1, y)}, Shape: host.Shape}
}

func TestConditioningDecidesThePasses(t *testing.T) {
	for apart, want := range map[float64][]string{1: {"gram"}, 3e-4: {"gram", "loss"}, 0: {"gram", "loss"}, 1e-6: {"gram", "loss", "gram"}} {
		m, p := problem(t, 200, 8, apart)
		p.FoldEnds = []int{100, 200}
		w, stop := &watched{rows: m}, lsq.Stop{MaxIter: 100, Tol: 1e-4}
		s, err := regress.Open(t.Context(), w, p)
		require.NoError(t, err)
		_, err = s.RidgeErrors([]float64{1, 10})
		require.NoError(t, err)
		_, _, err = s.PathErrors([]regress.Path{{{L1: 0.1, L2: 0.1}, {L1: 0.01, L2: 0.01}}}, stop)
		require.NoError(t, err)
		_, err = s.Fit(lsq.Penalty{}, stop)
		require.NoError(t, err)
		assert.Equal(t, want, w.passes, "columns %g apart", apart)
	}
}

// BenchmarkSolve measures what is left for the host after the pass.
func BenchmarkSolve(b *testing.B) {
	m, p := problem(b, 20000, 256, 1)
	s, err := regress.Open(b.Context(), m, p)
	for name, penalty := range map[string]lsq.Penalty{"ridge": {L2: 1}, "lasso": {L1: 200}} {
		b.Run(name, func(b *testing.B) {
			for err == nil && b.Loop() {
				_, err = s.Fit(penalty, lsq.Stop{MaxIter: 1000, Tol: 1e-4})
			}
			require.NoError(b, err)
		})
	}
}
