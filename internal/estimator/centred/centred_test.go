package centred_test

import (
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/fallback"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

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
	m, err := fallback.OpenMatrix(t.Context(), matrix.OnHost(matrix.HostOf(len(values)/cols, cols, cols, values)))
	if err != nil {
		t.Fatal(err)
	}
	return &counted{Matrix: m}
}

func near(t *testing.T, what string, got []float64, want ...float64) {
	t.Helper()
	if !floats.EqualFunc(got, want, func(g, w float64) bool { return math.Abs(g-w) <= 1e-14*math.Abs(w) }) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestOnePassKeepsDigitsAndConstants(t *testing.T) {
	m := open(t, 2, 1e15, 0.1, 1e15+1, 0.1, 1e15+1, 0.1)
	y := matrix.HostOf(3, 1, 1, []float64{0, 3, 3})
	for _, ends := range [][]int{nil, {1, 3}} {
		s, err := centred.GramOf(m, centred.Request{Rows: 3, Targets: y, FoldEnds: ends})
		if err != nil || s.Underflow != nil {
			t.Fatal(err, s.Underflow)
		}
		near(t, "products", s.Products, 2.0/3, 0, 2, 0, 0, 0, 2, 0, 6)
		near(t, "offset", s.Offset, -1.0/3, 0, -1)
	}
	c, err := centred.ColumnsOf(m, 3, nil)
	if err != nil || m.passes != 3 {
		t.Fatal(err, m.passes)
	}
	near(t, "variance", c.Variance, 2.0/9, 0)
}

func TestAFarOriginIsMended(t *testing.T) {
	m := open(t, 1, 1e9, 1e9, 1e9, 1, 3)
	weights, _ := ops.NewWeights([]float64{1e-60, 1e-60, 1e-60, 1, 1}, 5)
	s, err := centred.GramOf(m, centred.Request{Rows: 5, Weights: weights})
	c, err2 := centred.ColumnsOf(m, 5, weights)
	if err != nil || err2 != nil {
		t.Fatal(err, err2)
	}
	near(t, "products and variance", append(s.Products, c.Variance...), 2, 1)
	near(t, "means", append(s.Values(), c.Values()...), 2, 2)
}

func TestUncentred(t *testing.T) {
	m := open(t, 2, 1, 2, 3, 4)
	raw, err := centred.GramOf(m, centred.Request{Rows: 2, Uncentred: true, FoldEnds: []int{1, 2}})
	s, err2 := centred.GramOf(m, centred.Request{Rows: 2})
	if err != nil || err2 != nil {
		t.Fatal(err, err2)
	}
	restored, _ := s.AboutZero()
	near(t, "products", append(raw.Products, restored...), 10, 14, 14, 20, 10, 14, 14, 20)
}

func TestBadValuesAreNamed(t *testing.T) {
	nan := math.NaN()
	for input, values := range map[string][2][]float64{"X": {{1, nan, nan}, {1, 2, 3}}, "y": {{1, 2, 3}, {1, nan, nan}}} {
		_, err := centred.GramOf(open(t, 1, values[0]...), centred.Request{Rows: 3, Targets: matrix.HostOf(3, 1, 1, values[1])})
		if bad, ok := errors.AsType[*data.ValueError](err); !ok || bad.Input != input || bad.Row != 1 {
			t.Errorf("NaN in %s: %v", input, err)
		}
	}
}

func TestUnderflowIsNamed(t *testing.T) {
	if _, err := centred.GramOf(open(t, 1, -1e-170, 0, 1e-170), centred.Request{Rows: 3}); !errors.Is(err, data.ErrInvalidInput) {
		t.Errorf("alone: %v", err)
	}
	m := open(t, 2, -1e-170, 1, 0, 5, 1e-170, 1)
	s, err := centred.GramOf(m, centred.Request{Rows: 3})
	c, err2 := centred.ColumnsOf(m, 3, nil)
	if err != nil || err2 != nil || s.Underflow == nil || c.Underflow == nil {
		t.Errorf("beside another column: %v, %v, %v, %v", err, err2, s.Underflow, c.Underflow)
	}
}
