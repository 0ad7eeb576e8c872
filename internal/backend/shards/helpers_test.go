package shards_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/testranks"
)

// sample is rows in three groups, one after another, so that most shards lack a class.
type sample struct {
	cols               int
	values, y, weights []float64
	labels             []int
	isFloat32          bool
	given              *data.Matrix // in place of the values
}

func draw(rows, cols int) sample {
	s, random := sample{cols: cols}, rand.New(rand.NewPCG(uint64(rows), uint64(cols)))
	for row := range rows {
		group, y := 3*row/rows, random.NormFloat64()
		for col := range cols {
			v := float64(float32(random.NormFloat64()*float64(1+col%3) + float64(group*(col%2)*2) + 100))
			s.values, y = append(s.values, v), y+v*float64(col%3)
		}
		s.y, s.labels = append(s.y, y), append(s.labels, 7*group-3)
	}
	return s
}

// weighted adds weights of many exponents, and gives the first rows no weight.
func (s sample) weighted() sample {
	random := rand.New(rand.NewPCG(1, 2))
	s.weights = make([]float64, len(s.y))
	for row := len(s.y)/8 + 1; row < len(s.y); row++ {
		s.weights[row] = math.Ldexp(random.Float64(), 6*row/len(s.y))
	}
	return s
}

func (s sample) slice(start, end int) sample {
	s.values, s.y, s.labels = slices.Clone(s.values[start*s.cols:end*s.cols]), slices.Clone(s.y[start:end]), s.labels[start:end]
	if s.weights != nil {
		s.weights = slices.Clone(s.weights[start:end])
	}
	return s
}

// cut returns shards of these sizes, and one more of the rest.
func (s sample) cut(sizes ...int) (shards []sample) {
	start := 0
	for _, size := range sizes {
		shards, start = append(shards, s.slice(start, start+size)), start+size
	}
	return append(shards, s.slice(start, len(s.y)))
}

// x is nil where there are no rows.
func (s sample) x() *data.Matrix {
	if s.given != nil {
		return s.given
	}
	x, _ := data.FromSlice(len(s.values)/s.cols, s.cols, s.values)
	if s.isFloat32 && x != nil {
		narrow, _ := data.ToSlice[float32](context.Background(), x)
		x, _ = data.FromSlice(len(s.values)/s.cols, s.cols, narrow)
	}
	return x
}

// answer is what a fit found: for the model, and for each of the rows that it was given.
type answer struct {
	model, rows []float64
	placement   accel.Placement
}

type estimator struct {
	name      string
	tolerance float64 // of the greatest number
	run       func(context.Context, sample, []data.FitOption) (answer, error)
}

func (e estimator) fit(ctx context.Context, s sample, opts ...data.FitOption) (answer, error) {
	return e.run(ctx, s, append(opts, data.WithWeights(s.weights)))
}

func flat(m mat.Matrix) []float64 {
	if rows, _ := m.Dims(); rows == 0 {
		return nil
	}
	return mat.DenseCopyOf(m).RawMatrix().Data
}

// toleranceFor scales the estimator's tolerance by the greatest magnitude wanted.
func (e estimator) toleranceFor(want []float64) approx.Tolerance {
	return approx.Tolerance{Abs: e.tolerance * floats.Norm(want, math.Inf(1))}
}

func (e estimator) alone(t *testing.T, s sample) answer {
	t.Helper()
	want, err := e.fit(onCPU(), s)
	require.NoError(t, err, "%s in one process", e.name)
	return want
}

// matches checks the answers of one or more ranks.
func (e estimator) matches(t *testing.T, want answer, got []answer, errs ...error) {
	t.Helper()
	require.NoError(t, errors.Join(errs...), e.name)
	var rows []float64
	for rank, a := range got {
		rows = append(rows, a.rows...)
		approx.Slices(t, got[0].model, a.model, approx.Tolerance{}, "%s: rank %d against rank 0", e.name, rank)
	}
	approx.Slices(t, want.model, got[0].model, e.toleranceFor(want.model), "%s: the model", e.name)
	approx.Slices(t, want.rows, rows, e.toleranceFor(want.rows), "%s: the rows", e.name)
}

// across fits a shard on each rank. Ranks take the contexts in turn.
func (e estimator) across(w *testranks.World, shards []sample, contexts ...context.Context) ([]answer, []error) {
	answers := make([]answer, len(shards))
	return answers, w.Run(func(c data.Communicator) (err error) {
		answers[c.Rank()], err = e.fit(contexts[c.Rank()%len(contexts)], shards[c.Rank()], data.WithCommunicator(c))
		return err
	})
}

func (e estimator) agreesAcross(t *testing.T, whole sample, shards []sample, contexts ...context.Context) []answer {
	t.Helper()
	got, errs := e.across(testranks.New(t, len(shards)), shards, contexts...)
	e.matches(t, e.alone(t, whole), got, errs...)
	return got
}
