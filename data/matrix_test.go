package data_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"github.com/gpuaccel/gpuaccel/memres"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func failure[T any](_ T, err error) error { return err }

func TestDenseInputIsNotCopied(t *testing.T) {
	values, dense := []float32{1, 2, 3, 4}, mat.NewDense(3, 3, nil)
	flat, window := must(data.FromSlice(2, 2, values)), must(data.FromMatrix(dense.Slice(1, 3, 1, 3)))
	values[2] = 9
	dense.Set(2, 1, 9)
	if flat.At(1, 0) != 9 || window.At(1, 0) != 9 || &must(data.ToSlice[float32](t.Context(), flat))[0] != &values[0] {
		t.Error("a matrix does not share its input's memory")
	}
	if got := must(data.ToSlice[float64](t.Context(), window)); !slices.Equal(got, []float64{0, 0, 9, 0}) {
		t.Errorf("the window's elements are %v", got)
	}
}

func TestAnyMatrixIsRead(t *testing.T) {
	single := must(data.FromRows([][]float32{{1, 2, 3}, {4, 5, 6}}))
	for _, x := range []mat.Matrix{
		single.T(), mat.NewVecDense(2, []float64{1, 2}), mat.NewVecDense(2, []float64{1, 2}).T(), mat.NewDiagDense(2, []float64{1, 2}),
		mat.NewSymDense(2, []float64{1, 2, 99, 3}), mat.NewTriDense(2, mat.Upper, []float64{1, 2, 99, 3}),
	} {
		if got := must(data.FromMatrix(x)); !mat.Equal(got, x) || got.IsFloat32() != (x == single.T()) {
			t.Errorf("%T was read as %v", x, mat.Formatted(got))
		}
	}
}

func TestBadShapesAreNamed(t *testing.T) {
	for cause, err := range map[string]error{
		"length of row 1 is 1, but must be 2": failure(data.FromRows([][]float64{{1, 2}, {3}})),
		"no rows":                             failure(data.FromRows[float32](nil)),
		"1 rows and 0 columns":                failure(data.FromRows([][]float64{{}})),
		"for 2 x 2 is 3, but must be 4":       failure(data.FromSlice(2, 2, []float64{1, 2, 3})),
		"cannot be -1 x -1":                   failure(data.FromSlice(-1, -1, []float64{1})),
		"each dimension is from 1":            failure(data.FromSlice(math.MaxInt, 2, []float64{1})),
		"it is nil":                           failure(data.FromMatrix(mat.Transpose{})),
	} {
		if !errors.Is(err, data.ErrInvalidInput) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestDeviceMatrixIsFreedWhenItsLastUserIsDone(t *testing.T) {
	meter := memres.Statistics(memres.Default())
	ctx, host := memres.WithResource(gputest.GPU(t), meter), must(data.FromRows([][]float32{{1, 2}, {3, 4}}))
	resident := must(data.ToDevice(ctx, host))
	if !resident.OnDevice() || !resident.IsFloat32() || !mat.Equal(resident, host) || must(resident.ToHost(ctx)).OnDevice() {
		t.Error("the matrix changed on its way there and back")
	}
	var whileInUse int
	err := matrix.Of(resident).Use(func() error {
		defer func() { whileInUse = meter.Bytes().Current }()
		return errors.Join(resident.Close(), resident.Close())
	})
	if err != nil || whileInUse != 16 || meter.Bytes().Current != 0 {
		t.Errorf("%d bytes while in use and %d after, with error %v", whileInUse, meter.Bytes().Current, err)
	}
	unread := must(data.ToDevice(ctx, host))
	if err := errors.Join(unread.Close(), failure(unread.ToHost(ctx))); !errors.Is(err, data.ErrClosed) {
		t.Errorf("reading a closed matrix gave %v", err)
	}
}

func TestAForgottenDeviceMatrixIsCollected(t *testing.T) {
	meter := memres.Statistics(memres.Default())
	must(data.ToDevice(memres.WithResource(gputest.GPU(t), meter), mat.NewDense(2, 2, nil)))
	for tries := 0; meter.Bytes().Current != 0; tries++ {
		if tries == 5000 {
			t.Fatal("it was never freed")
		}
		runtime.GC()
		time.Sleep(time.Millisecond)
	}
	time.Sleep(50 * time.Millisecond) // for the cleanup to close its stream too
}

func TestANilContextIsAnError(t *testing.T) {
	resident := must(data.ToDevice(gputest.GPU(t), mat.NewDense(1, 1, nil)))
	defer resident.Close()
	var none context.Context
	for _, err := range []error{
		failure(data.ToDevice(none, resident)), failure(resident.ToHost(none)),
		failure(data.ToSlice[float64](none, resident)), failure(data.FromDevice[float32](none, 1, 1, 256)),
	} {
		if err == nil || !strings.Contains(err.Error(), "context is nil") {
			t.Errorf("got %v", err)
		}
	}
}

func TestNoGPUIsATypedError(t *testing.T) {
	gputest.StandIn(t, standin.Machine{Version: 12090})
	if _, err := data.ToDevice(t.Context(), mat.NewDense(1, 1, nil)); !errors.Is(err, data.ErrNoGPU) {
		t.Errorf("got %v", err)
	}
}

func TestForeignDeviceMemory(t *testing.T) {
	ctx := gputest.GPU(t)
	owner := must(data.ToDevice(ctx, must(data.FromSlice(7, 1, []float32{0, 1, 2, 3, 4, 5, 6}))))
	defer owner.Close()
	p := memres.Pointer(matrix.Of(owner).Values())
	view := must(data.FromDevice[float32](ctx, 2, 3, p+4))
	if got := must(data.ToSlice[float32](ctx, view)); !slices.Equal(got, []float32{1, 2, 3, 4, 5, 6}) || view.Close() != nil || owner.At(6, 0) != 6 {
		t.Errorf("the view holds %v", got)
	}
	for cause, err := range map[string]error{
		"not an address in device memory": failure(data.FromDevice[float32](ctx, 1, 1, 0)),
		"multiple of the element size":    failure(data.FromDevice[float64](ctx, 1, 1, p+4)),
		"the allocation has":              failure(data.FromDevice[float32](ctx, 1<<20, 1<<10, p)),
	} {
		if !errors.Is(err, data.ErrInvalidInput) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
