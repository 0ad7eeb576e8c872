// Package transformertest holds the checks that every decomposition and scaler passes.
package transformertest

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/memres"
)

// Must returns a value, or ends the test.
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// Close demands that each value is within tolerance of the one wanted, times its magnitude plus floor.
func Close(t testing.TB, what string, got, want []float64, tolerance, floor float64) {
	t.Helper()
	if err := (reference.Rule{Compare: "close", Rtol: tolerance, Atol: tolerance * floor}).Check(got, want); err != nil {
		t.Errorf("%s: %v", what, err)
	}
}

// Rows returns normal values, with another mean and spread in each column.
func Rows(n, cols int) [][]float64 {
	random, values := rand.New(rand.NewPCG(uint64(n), uint64(cols))), make([]float64, n*cols)
	for i := range values {
		values[i] = float64(1+i%cols) * (1 + random.NormFloat64())
	}
	return slices.Collect(slices.Chunk(values, cols))
}

// Model is a pointer to a fitted M.
type Model[M any] interface {
	*M
	Transform(context.Context, mat.Matrix) (*data.Matrix, error)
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
	t.Run("ways to transform", func(t *testing.T) { gputest.EachBackend(t, s.waysAgree) })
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

func (s suite[M, P]) fitTransform(ctx context.Context, t *testing.T, x *data.Matrix, opts ...data.FitOption) (P, []float64) {
	t.Helper()
	model, result, err := s.FitTransform(ctx, x, opts...)
	if err != nil || result.OnDevice() != x.OnDevice() || result.IsFloat32() != x.IsFloat32() {
		t.Fatalf("the result is not of the input's kind, or failed: %v", err)
	}
	defer result.Close()
	return model, reference.Elements(result)
}

func (s suite[M, P]) waysAgree(ctx context.Context, t *testing.T) {
	for _, single := range []bool{false, true} {
		x := reference.InPrecision(t, s.rows, single)
		before, reports := reference.Elements(x), 0
		_, want := s.fitTransform(ctx, t, x)
		model := Must(s.Fit(ctx, x, data.WithProgress(func(data.Progress) { reports++ })))(t)
		Close(t, "Transform", reference.Elements(Must(model.Transform(ctx, x))(t)), want, 0, 0)
		Close(t, "the input", reference.Elements(x), before, 0, 0)

		outputs, cols := len(want)/len(s.rows), len(s.rows[0])
		got, got32, row32 := make([]float64, outputs), make([]float32, outputs), Must(data.ToSlice[float32](ctx, x))(t)[:cols]
		var err, err32 error
		allocations := testing.AllocsPerRun(3, func() { err, err32 = model.TransformRow(got, before[:cols]), model.TransformRow32(got32, row32) })
		for i := 0; single && i < outputs; i++ {
			got[i] = float64(got32[i])
		}
		if Close(t, "TransformRow", got, want[:outputs], 0, 0); allocations != 0 || err != nil || err32 != nil || reports == 0 {
			t.Errorf("%v allocations, errors %v and %v, and %d reports of progress", allocations, err, err32, reports)
		}
	}
}

func (s suite[M, P]) weightsRepeatRows(ctx context.Context, t *testing.T) {
	rows, weights := append(slices.Clone(s.rows), slices.Repeat([]float64{1e9}, len(s.rows[0]))), make([]float64, len(s.rows)+1)
	var repeated [][]float64
	for i, row := range s.rows {
		weights[i], repeated = float64(1+i%4), append(repeated, slices.Repeat([][]float64{row}, 1+i%4)...)
	}
	results := func(rows [][]float64, opts ...data.FitOption) []float64 {
		model := Must(s.Fit(ctx, reference.InPrecision(t, rows, false), opts...))(t)
		return reference.Elements(Must(model.Transform(ctx, reference.InPrecision(t, s.rows, false)))(t))
	}
	Close(t, "weighted", results(rows, data.WithWeights(weights)), results(repeated), 1e-11, 1)
}

func (s suite[M, P]) badInput(ctx context.Context, t *testing.T) {
	x, cols := reference.InPrecision(t, s.rows, false), len(s.rows[0])
	model, results := s.fitTransform(ctx, t, x)
	spoilt, dst := reference.Elements(x), results[:len(results)/len(s.rows)]
	spoilt[cols+1] = math.NaN()
	bad := Must(data.FromSlice(len(s.rows), cols, spoilt))(t)
	failure := func(_ any, err error) error { return err }
	for place, err := range map[string]error{
		".Fit: X has NaN at row 1, column 1":          failure(s.Fit(ctx, bad)),
		".Fit: the matrix is empty":                   failure(s.Fit(ctx, nil)),
		".Fit: the number of weights":                 failure(s.Fit(ctx, x, data.WithWeights([]float64{1}))),
		".Transform: X has NaN at row 1, column 1":    failure(model.Transform(ctx, bad)),
		".Transform: the number of columns":           failure(model.Transform(ctx, mat.NewDense(1, cols+1, nil))),
		".TransformRow: X has NaN at row 0, column 1": model.TransformRow(dst, spoilt[cols:2*cols]),
		".TransformRow: the length of dst":            model.TransformRow(nil, s.rows[0]),
	} {
		if !errors.Is(err, data.ErrInvalidInput) || !strings.Contains(err.Error(), place) {
			t.Errorf("got %v, want %q", err, place)
		}
	}
	for _, empty := range []P{nil, new(M)} {
		for _, err := range []error{failure(empty.Transform(ctx, x)), empty.TransformRow(dst, s.rows[0]), failure(empty.MarshalBinary())} {
			if !errors.Is(err, data.ErrNotFitted) {
				t.Errorf("without a fit, got %v", err)
			}
		}
	}
}

func (s suite[M, P]) files(t *testing.T) {
	ctx, x := gputest.CPU(t), reference.InPrecision(t, s.rows, false)
	model, want := s.fitTransform(ctx, t, x)
	encoded, loaded := Must(model.MarshalBinary())(t), P(new(M))
	if loaded.UnmarshalBinary(encoded[:len(encoded)-1]) == nil || model.UnmarshalBinary(encoded) == nil || P(nil).UnmarshalBinary(encoded) == nil {
		t.Error("a short file, or a fitted or nil model, was accepted")
	}
	if err := loaded.UnmarshalBinary(encoded); err != nil || !reflect.DeepEqual(loaded, model) {
		t.Fatalf("loaded %+v with error %v, want %+v", loaded, err, model)
	}
	Close(t, "Transform", reference.Elements(Must(loaded.Transform(ctx, x))(t)), want, 0, 0)
}

func (s suite[M, P]) manyRows(t *testing.T) {
	const n, cols = 4000, 16
	withWorkers := func(workers int, x *data.Matrix) []float64 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(workers))
		_, results := s.fitTransform(gputest.CPU(t), t, x)
		return results
	}
	x, large, gpu := reference.InPrecision(t, Rows(n, cols), false), reference.InPrecision(t, Rows(10*n, cols), true), gputest.GPU(t)
	Close(t, "8 workers", withWorkers(8, large), withWorkers(1, large), 0, 0)
	_, streamed := s.fitTransform(memres.WithResource(gpu, memres.Limit(memres.Default(), 8*n*cols/2)), t, x)
	Close(t, "streamed", streamed, withWorkers(2, x), 1e-10, 1)
	resident := Must(data.ToDevice(gpu, x))(t)
	defer resident.Close()
	_, onDevice := s.fitTransform(gpu, t, resident)
	Close(t, "on the device", onDevice, streamed, 1e-10, 1)
}
