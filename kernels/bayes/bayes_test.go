package bayes_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

type size struct{ rows, cols, classes int }

func TestSmallPassesAgree(t *testing.T) {
	// Runs of one class that span more chunks than a warp has lanes; rows of several segments; more classes than lanes, and than one byte.
	for _, s := range []size{{1, 1, 1}, {6000, 1, 2}, {9, 900, 3}, {60, 5, 300}} {
		checkPasses(t, s)
	}
}

func TestLargePassesAgree(t *testing.T) {
	if !gputest.Long() {
		gputest.RequireReal(t)
	}
	for _, s := range []size{{400_000, 30, 3}, {100, 1 << 17, 20}, {3000, 1000, 1000}} {
		checkPasses(t, s)
	}
}

func draw(random *rand.Rand, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = max(random.Float64()-0.25, 0)
	}
	return values
}

func checkPasses(t *testing.T, s size) {
	random := rand.New(rand.NewPCG(uint64(s.rows), 0))
	values, weights := draw(random, s.rows*s.cols), draw(random, s.rows)
	weights[0] = 1
	dense := matrix.OnHost(matrix.HostOf(s.rows, s.cols, s.cols, values))
	compressed, err := dense.CSR(t.Context())
	require.NoError(t, err)
	request := ops.ClassSums{Threshold: 0.5, Means: draw(random, s.classes*s.cols), Classes: s.classes}
	request.Weights, err = ops.NewWeights(weights, s.rows)
	require.NoError(t, err)
	for range s.rows {
		request.Class = append(request.Class, random.Int32N(int32(s.classes)))
	}
	l := ops.Likelihood{Threshold: 0.5, Coef: draw(random, s.cols*s.classes), Bias: draw(random, s.classes), Means: request.Means}
	for i, v := range l.Coef {
		l.Coef[i] = -math.Exp(12 * v) // so that some columns are far
	}
	l.PrepareSparse()

	backends := []func(testing.TB) context.Context{gputest.CPU, gputest.GPU}
	if s.rows*s.cols > 1e6 && !gputest.Large(t) {
		backends = backends[:1]
	}
	for _, rows := range []*matrix.Storage{dense, matrix.OnHostCSR(compressed)} {
		for _, term := range []ops.BayesTerm{ops.TermValue, ops.TermPresence, ops.TermDeviation} {
			t.Run(fmt.Sprint(s, "sparse=", rows.Shape().Sparse, ",term=", term), func(t *testing.T) {
				request.Term, l.Term = term, term
				var first []any
				for _, open := range backends {
					_, err := backend.Run(open(t), backend.Local("test", matrix.Wrap[data.Matrix](rows), dispatch.Work{}), backend.Bayes(), func(b ops.Bayes) error {
						sums, err := b.SumByClass(request)
						require.NoError(t, err)
						approx.Slices(t, plainSums(request, rows.Shape(), values), sums, approx.Tolerance{Abs: 1e-14 * float64(s.rows), Rel: 1e-12})
						classes, scores, err := b.Classify(&l, true)
						if first == nil {
							first = []any{classes, scores}
						}
						assert.True(t, assert.ObjectsAreEqual(first, []any{classes, scores}), "the back ends give the same bits")
						return err
					})
					require.NoError(t, err)
				}
			})
		}
	}
}

func plainSums(c ops.ClassSums, shape matrix.Shape, values []float64) []float64 {
	cells, planes := c.Classes*shape.Cols, c.Planes(shape)
	sums := make([]float64, planes*cells)
	for i, v := range values {
		if shape.Sparse && v == 0 {
			continue
		}
		w, cell := c.Weights.At(i/shape.Cols), int(c.Class[i/shape.Cols])*shape.Cols+i%shape.Cols
		term := [...]float64{ops.TermValue: v, ops.TermPresence: math.Ceil(v - c.Threshold), ops.TermDeviation: v - c.Means[cell]}[c.Term]
		for plane, added := range []float64{w * term, w * term * term, w, math.Ceil(w)}[:planes] {
			sums[plane*cells+cell] += added
		}
	}
	return sums
}
