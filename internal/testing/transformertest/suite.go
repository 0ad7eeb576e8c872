// Package transformertest checks a decomposition or a scaler on settings and shapes of the caller's choice,
// such as more columns than rows, and with streamed input. Package conformance has one fixed shape.
package transformertest

import (
	"context"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/memres"
)

// Rows returns normal values, with a different mean and standard deviation in each column.
func Rows(n, cols int) [][]float64 {
	random, values := rand.New(rand.NewPCG(uint64(n), uint64(cols))), make([]float64, n*cols)
	for i := range values {
		values[i] = float64(1+i%cols) * (1 + random.NormFloat64())
	}
	return slices.Collect(slices.Chunk(values, cols))
}

// Transformer is a fitted model.
type Transformer interface {
	Transform(context.Context, mat.Matrix) (*data.Matrix, error)
}

// Model is a pointer to a fitted M.
type Model[M any] interface {
	*M
	Transformer
	TransformRow(dst, x []float64) error
	TransformRow32(dst, x []float32) error
	MarshalBinary() ([]byte, error)
	UnmarshalBinary([]byte) error
}

// Settings fits a model.
type Settings[P any] interface {
	Fit(context.Context, mat.Matrix, ...data.FitOption) (P, error)
	FitTransform(context.Context, mat.Matrix, ...data.FitOption) (P, *data.Matrix, error)
}

type suite[M any, P Model[M]] struct {
	Settings[P]
	rows [][]float64
}

// Run checks an estimator on a small matrix of this shape.
func Run[M any, P Model[M]](t *testing.T, settings Settings[P], n, cols int) {
	s := suite[M, P]{settings, Rows(n, cols)}
	t.Run("transforms agree", func(t *testing.T) { gputest.EachBackend(t, s.transformsAgree) })
	t.Run("weights", func(t *testing.T) { gputest.EachBackend(t, s.weightsRepeatRows) })
	t.Run("bad input", func(t *testing.T) { gputest.EachBackend(t, s.badInput) })
	t.Run("files", s.files)
	t.Run("many rows", s.manyRows)
}

// Faults puts FitTransform of a matrix of this shape through the fault suite.
func Faults[P any](t *testing.T, settings Settings[P], n, cols int) {
	x := reference.InPrecision(t, Rows(n, cols), false)
	faults.Run(t, 0, func(ctx context.Context) (any, error) {
		_, result, err := settings.FitTransform(ctx, x)
		if err != nil {
			return nil, err
		}
		values := reference.Elements(result)
		for i, v := range values {
			values[i] = math.Round(v * 1e5)
		}
		return values, nil
	})
}

// Transform returns the model's output for x, row after row. Every value must be finite.
func Transform(ctx context.Context, t *testing.T, model Transformer, x mat.Matrix) []float64 {
	t.Helper()
	result, err := model.Transform(ctx, x)
	require.NoError(t, err)
	return finiteElements(t, result)
}

func finiteElements(t *testing.T, result *data.Matrix) []float64 {
	t.Helper()
	defer result.Close()
	values := reference.Elements(result)
	require.NotEmpty(t, values)
	require.True(t, valid.Finite(values...), "an output is not finite")
	return values
}

func (s suite[M, P]) fitTransform(ctx context.Context, t *testing.T, x *data.Matrix) (P, []float64) {
	t.Helper()
	model, result, err := s.FitTransform(ctx, x)
	require.NoError(t, err)
	require.Equal(t, x.OnDevice(), result.OnDevice(), "the result is on the device if the input is")
	require.Equal(t, x.IsFloat32(), result.IsFloat32(), "the result is float32 if the input is")
	return model, finiteElements(t, result)
}

// transformsAgree expects the same bits from FitTransform, Transform and the methods for one row.
func (s suite[M, P]) transformsAgree(ctx context.Context, t *testing.T) {
	for _, isFloat32 := range []bool{false, true} {
		x := reference.InPrecision(t, s.rows, isFloat32)
		before, reports := reference.Elements(x), 0
		_, want := s.fitTransform(ctx, t, x)
		model, err := s.Fit(ctx, x, data.WithProgress(func(data.Progress) { reports++ }))
		require.NoError(t, err)
		assert.NotZero(t, reports, "reports of progress, float32 %v", isFloat32)
		approx.Slices(t, want, Transform(ctx, t, model, x), approx.Tolerance{}, "Transform, float32 %v", isFloat32)
		approx.Slices(t, before, reference.Elements(x), approx.Tolerance{}, "the input, float32 %v", isFloat32)

		x32, err := data.ToSlice[float32](ctx, x)
		require.NoError(t, err)
		outputs, cols := len(want)/len(s.rows), len(s.rows[0])
		got, got32 := make([]float64, outputs), make([]float32, outputs)
		var err32 error
		allocations := testing.AllocsPerRun(3, func() {
			err, err32 = model.TransformRow(got, before[:cols]), model.TransformRow32(got32, x32[:cols])
		})
		require.NoError(t, err)
		require.NoError(t, err32)
		assert.Zero(t, allocations, "allocations for a row")
		for i := 0; isFloat32 && i < outputs; i++ {
			got[i] = float64(got32[i])
		}
		approx.Slices(t, want[:outputs], got, approx.Tolerance{}, "TransformRow, float32 %v", isFloat32)
	}
}

// weightsRepeatRows compares whole weights with repeated rows. It adds a huge row of no weight, which must not count.
func (s suite[M, P]) weightsRepeatRows(ctx context.Context, t *testing.T) {
	rows, weights := append(slices.Clone(s.rows), slices.Repeat([]float64{1e9}, len(s.rows[0]))), make([]float64, len(s.rows)+1)
	var repeated [][]float64
	for i, row := range s.rows {
		weights[i], repeated = float64(1+i%4), append(repeated, slices.Repeat([][]float64{row}, 1+i%4)...)
	}
	results := func(rows [][]float64, opts ...data.FitOption) []float64 {
		model, err := s.Fit(ctx, reference.InPrecision(t, rows, false), opts...)
		require.NoError(t, err)
		return Transform(ctx, t, model, reference.InPrecision(t, s.rows, false))
	}
	approx.Slices(t, results(repeated), results(rows, data.WithWeights(weights)), approx.Tolerance{Abs: 1e-11, Rel: 1e-11}, "weighted")
}

func (s suite[M, P]) badInput(ctx context.Context, t *testing.T) {
	x, cols := reference.InPrecision(t, s.rows, false), len(s.rows[0])
	model, results := s.fitTransform(ctx, t, x)
	withNaN, dst := mat.DenseCopyOf(x), results[:len(results)/len(s.rows)]
	withNaN.Set(1, 1, math.NaN())
	assertInvalid := func(err error, cause string) {
		t.Helper()
		assert.ErrorIs(t, err, data.ErrInvalidInput, cause)
		assert.ErrorContains(t, err, cause)
	}
	_, err := s.Fit(ctx, withNaN)
	assertInvalid(err, ".Fit: X has NaN at row 1, column 1")
	_, err = s.Fit(ctx, nil)
	assertInvalid(err, ".Fit: the matrix is empty")
	_, err = s.Fit(ctx, x, data.WithWeights([]float64{1}))
	assertInvalid(err, ".Fit: the number of weights")
	_, err = model.Transform(ctx, withNaN)
	assertInvalid(err, ".Transform: X has NaN at row 1, column 1")
	_, err = model.Transform(ctx, mat.NewDense(1, cols+1, nil))
	assertInvalid(err, ".Transform: the number of columns")
	assertInvalid(model.TransformRow(dst, withNaN.RawRowView(1)), ".TransformRow: X has NaN at row 0, column 1")
	assertInvalid(model.TransformRow(nil, s.rows[0]), ".TransformRow: the length of dst")
}

func (s suite[M, P]) files(t *testing.T) {
	ctx, x := gputest.CPU(t), reference.InPrecision(t, s.rows, false)
	model, want := s.fitTransform(ctx, t, x)
	encoded, err := model.MarshalBinary()
	require.NoError(t, err)
	loaded := P(new(M))
	assert.Error(t, loaded.UnmarshalBinary(encoded[:len(encoded)-1]), "a truncated file")
	assert.Error(t, model.UnmarshalBinary(encoded), "loading into a fitted model")
	assert.Error(t, P(nil).UnmarshalBinary(encoded), "loading into a nil model")
	require.NoError(t, loaded.UnmarshalBinary(encoded))
	require.Equal(t, model, loaded)
	approx.Slices(t, want, Transform(ctx, t, loaded, x), approx.Tolerance{}, "Transform")
}

func (s suite[M, P]) manyRows(t *testing.T) {
	const n, cols = 4000, 16
	withWorkers := func(workers int, x *data.Matrix) []float64 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(workers))
		_, results := s.fitTransform(gputest.CPU(t), t, x)
		return results
	}
	x, large, gpu := reference.InPrecision(t, Rows(n, cols), false), reference.InPrecision(t, Rows(10*n, cols), true), gputest.GPU(t)
	approx.Slices(t, withWorkers(1, large), withWorkers(8, large), approx.Tolerance{}, "8 workers")
	_, streamed := s.fitTransform(memres.WithResource(gpu, memres.Limit(memres.Default(), 8*n*cols/2)), t, x)
	approx.Slices(t, withWorkers(2, x), streamed, approx.Tolerance{Abs: 1e-10, Rel: 1e-10}, "streamed")
	resident, err := data.ToDevice(gpu, x)
	require.NoError(t, err)
	defer resident.Close()
	_, onDevice := s.fitTransform(gpu, t, resident)
	approx.Slices(t, streamed, onDevice, approx.Tolerance{Abs: 1e-10, Rel: 1e-10}, "on the device")
}
