package logistic_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	cpulinalg "github.com/gpuaccel/gpuaccel/fallback/linalg"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/linear/internal/logistic"
)

// watched counts the Gram matrices of all the rows.
type watched struct {
	ops.Matrix
	ops.Sampler
	grams int
}

func (w *watched) Gram(r ops.GramRequest) ([]ops.Gram, error) {
	w.grams++
	return w.Matrix.Gram(r)
}

const rows, cols = 20_000, 8

// draw returns a random problem. change may alter each row and its class, and returns its weight.
func draw(t *testing.T, classes int, change func(row int, x []float64, class *int32) float64) (logistic.Problem, ops.Matrix) {
	random, values, weights := rand.New(rand.NewPCG(1, 2)), make([]float64, rows*cols), make([]float64, rows)
	p := logistic.Problem{
		Rows: rows, Cols: cols, Classes: make([]int32, rows), Shares: make([]float64, classes),
		Intercept: true, Tol: 1e-4, MaxIter: 100, Report: func(int) {},
	}
	for row := range rows {
		x, scores := values[row*cols:][:cols], make([]float64, classes)
		for col := range x {
			x[col] = random.NormFloat64()
		}
		for k := range scores {
			scores[k] = x[k%cols] + x[(k+1)%cols] - math.Log(random.ExpFloat64())
		}
		p.Classes[row] = int32(floats.MaxIdx(scores))
		weights[row] = change(row, x, &p.Classes[row])
	}
	var err error
	p.Weights, err = ops.NewWeights(weights, rows)
	require.NoError(t, err)
	for row, class := range p.Classes {
		p.Shares[class] += p.Weights.At(row)
	}
	p.Weight = floats.Sum(p.Shares)
	floats.Scale(1/p.Weight, p.Shares)
	m, err := cpulinalg.Open(t.Context(), matrix.OnHost(matrix.HostOf(rows, cols, cols, values)))
	require.NoError(t, err)
	return p, m
}

func objective(t *testing.T, p logistic.Problem, m ops.Matrix) float64 {
	s, err := p.Solve(t.Context(), m)
	require.NoError(t, err)
	require.True(t, s.Converged, "after %d steps", s.Iterations)
	o := ops.Objective{Kind: ops.Multinomial, Outputs: len(s.Bias), Origin: s.Origin, Weights: p.Weights, Classes: p.Classes}
	if o.Outputs == 1 {
		o.Kind = ops.Logistic
	}
	loss := m.Loss(o)
	defer loss.Close()
	grad, err := loss.At(s.Coef, s.Bias)
	require.NoError(t, err)
	return grad.Value/p.Weight + p.L1*floats.Norm(s.Coef, 1)
}

func TestASampleChangesNoAnswer(t *testing.T) {
	changes := map[string]func(int, []float64, *int32) float64{
		"plain":    func(int, []float64, *int32) float64 { return 1 },
		"sorted":   func(row int, x []float64, _ *int32) float64 { x[6], x[7] = float64(row), float64(row*4/rows); return 1 },
		"periodic": func(row int, x []float64, _ *int32) float64 { x[7] = float64(row % 32); return float64(row % 2) },
		"rare column": func(row int, x []float64, _ *int32) float64 {
			x[7] = float64(1 - min(row%2000, 1))
			return 1
		},
		"twins but for a few rows": func(row int, x []float64, _ *int32) float64 {
			x[7] = x[6] + float64(1-min(row%1500, 1))
			return 1
		},
		"rare class": func(row int, _ []float64, class *int32) float64 {
			if *class == 0 && row%500 > 0 {
				*class = 1
			}
			return 1
		},
		"a few heavy rows": func(row int, _ []float64, _ *int32) float64 { return 1 + 1e4*float64(1-min(row%400, 1)) },
	}
	for name, change := range changes {
		cases := map[int][]float64{2: {0, 1e-3}, 3: {0, 1e-3}}
		if slices.Contains([]string{"plain", "rare column", "twins but for a few rows"}, name) {
			cases[60] = []float64{0} // with many classes, the subsample gives only the Gram matrix
		}
		for classes, penalties := range cases {
			for _, l1 := range penalties {
				p, m := draw(t, classes, change)
				w := &watched{Matrix: m, Sampler: m.(ops.Sampler)}
				p.L1 = l1
				got := objective(t, p, w)
				p.Tol = 1e-7
				want := objective(t, p, struct{ ops.Matrix }{m})
				approx.Equal(t, want, got, approx.Tolerance{Rel: 1e-7}, "%s, %d classes, L1 %v: the objective", name, classes, l1)
				if slices.Contains([]string{"plain", "sorted", "periodic"}, name) {
					assert.Zero(t, w.grams, "%s, %d classes, L1 %v: Gram matrices of all the rows", name, classes, l1)
				}
			}
		}
	}
}
