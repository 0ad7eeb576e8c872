package centred_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	cpulinalg "github.com/gpuaccel/gpuaccel/fallback/linalg"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
)

var roundOff = approx.Tolerance{Rel: 1e-14}

// counted counts the passes over a matrix.
type counted struct {
	ops.Matrix
	passes int
}

func (c *counted) Gram(r ops.GramRequest) ([]ops.Gram, error) {
	c.passes++
	return c.Matrix.Gram(r)
}

func (c *counted) Moments(origin []float64, weights *ops.Weights) (ops.Moments, error) {
	c.passes++
	return c.Matrix.Moments(origin, weights)
}

func open(t *testing.T, cols int, values ...float64) *counted {
	t.Helper()
	m, err := cpulinalg.Open(t.Context(), matrix.OnHost(matrix.HostOf(len(values)/cols, cols, cols, values)))
	require.NoError(t, err)
	return &counted{Matrix: m}
}

func TestOnePassKeepsDigitsAndConstants(t *testing.T) {
	m := open(t, 2, 1e15, 0.1, 1e15+1, 0.1, 1e15+1, 0.1)
	y := matrix.HostOf(3, 1, 1, []float64{0, 3, 3})
	for _, ends := range [][]int{nil, {1, 3}} {
		s, err := centred.GramOf(m, centred.Request{Rows: 3, Targets: y, FoldEnds: ends})
		require.NoError(t, err, "folds %v", ends)
		require.NoError(t, s.Underflow, "folds %v", ends)
		approx.Slices(t, []float64{2.0 / 3, 0, 2, 0, 0, 0, 2, 0, 6}, s.Products, roundOff, "products, folds %v", ends)
		approx.Slices(t, []float64{-1.0 / 3, 0, -1}, s.Offset, roundOff, "offset, folds %v", ends)
	}
	c, err := centred.ColumnsOf(m, 3, nil)
	require.NoError(t, err)
	assert.Equal(t, 3, m.passes, "one pass for each call")
	approx.Slices(t, []float64{2.0 / 9, 0}, c.Variance, roundOff)
}

func TestAFarOriginIsRecentred(t *testing.T) {
	m := open(t, 1, 1e9, 1e9, 1e9, 1, 3)
	weights, err := ops.NewWeights([]float64{1e-60, 1e-60, 1e-60, 1, 1}, 5)
	require.NoError(t, err)
	s, err := centred.GramOf(m, centred.Request{Rows: 5, Weights: weights})
	require.NoError(t, err)
	approx.Slices(t, []float64{2}, s.Products, roundOff)
	approx.Slices(t, []float64{2}, s.Values(), roundOff)
	c, err := centred.ColumnsOf(m, 5, weights)
	require.NoError(t, err)
	approx.Slices(t, []float64{1}, c.Variance, roundOff)
	approx.Slices(t, []float64{2}, c.Values(), roundOff)
}

func TestUncentred(t *testing.T) {
	m, want := open(t, 2, 1, 2, 3, 4), []float64{10, 14, 14, 20}
	raw, err := centred.GramOf(m, centred.Request{Rows: 2, Uncentred: true, FoldEnds: []int{1, 2}})
	require.NoError(t, err)
	approx.Slices(t, want, raw.Products, roundOff)
	s, err := centred.GramOf(m, centred.Request{Rows: 2})
	require.NoError(t, err)
	restored, err := s.AboutZero()
	require.NoError(t, err)
	approx.Slices(t, want, restored, roundOff)
}

func TestBadValuesAreNamed(t *testing.T) {
	nan := math.NaN()
	for input, values := range map[string][2][]float64{"X": {{1, nan, nan}, {1, 2, 3}}, "y": {{1, 2, 3}, {1, nan, nan}}} {
		_, err := centred.GramOf(open(t, 1, values[0]...), centred.Request{Rows: 3, Targets: matrix.HostOf(3, 1, 1, values[1])})
		var bad *data.ValueError
		require.ErrorAs(t, err, &bad, "NaN in %s", input)
		assert.Equal(t, input, bad.Input)
		assert.Equal(t, 1, bad.Row, "NaN in %s", input)
	}
}

func TestUnderflowIsNamed(t *testing.T) {
	_, err := centred.GramOf(open(t, 1, -1e-170, 0, 1e-170), centred.Request{Rows: 3})
	assert.ErrorIs(t, err, data.ErrInvalidInput, "the only column")

	// With another column that is usable, the caller decides.
	m := open(t, 2, -1e-170, 1, 0, 5, 1e-170, 1)
	s, err := centred.GramOf(m, centred.Request{Rows: 3})
	require.NoError(t, err)
	assert.Error(t, s.Underflow)
	c, err := centred.ColumnsOf(m, 3, nil)
	require.NoError(t, err)
	assert.Error(t, c.Underflow)
}
