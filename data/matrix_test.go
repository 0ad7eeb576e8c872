package data_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"github.com/gpuaccel/gpuaccel/memres"
)

func TestDenseInputIsNotCopied(t *testing.T) {
	values, dense := []float32{1, 2, 3, 4}, mat.NewDense(3, 3, nil)
	flat, err := data.FromSlice(2, 2, values)
	require.NoError(t, err)
	window, err := data.FromMatrix(dense.Slice(1, 3, 1, 3))
	require.NoError(t, err)

	values[2] = 9
	dense.Set(2, 1, 9)
	assert.Equal(t, 9.0, flat.At(1, 0))
	assert.Equal(t, 9.0, window.At(1, 0))
	assert.Same(t, &values[0], &elements[float32](t, flat)[0])
	assert.Equal(t, []float64{0, 0, 9, 0}, elements[float64](t, window))
}

func TestAnyMatrixIsRead(t *testing.T) {
	x32, err := data.FromRows([][]float32{{1, 2, 3}, {4, 5, 6}})
	require.NoError(t, err)
	for _, x := range []mat.Matrix{
		x32.T(), mat.NewVecDense(2, []float64{1, 2}), mat.NewVecDense(2, []float64{1, 2}).T(), mat.NewDiagDense(2, []float64{1, 2}),
		mat.NewSymDense(2, []float64{1, 2, 99, 3}), mat.NewTriDense(2, mat.Upper, []float64{1, 2, 99, 3}),
	} {
		got, err := data.FromMatrix(x)
		require.NoError(t, err, "%T", x)
		assert.True(t, mat.Equal(got, x), "%T was read as %v", x, mat.Formatted(got))
		assert.Equal(t, x == x32.T(), got.IsFloat32(), "%T", x)
	}
}

func TestBadShapesAreNamed(t *testing.T) {
	_, err := data.FromRows([][]float64{{1, 2}, {3}})
	assertInvalid(t, err, "length of row 1 is 1, but must be 2")
	_, err = data.FromRows[float32](nil)
	assertInvalid(t, err, "no rows")
	_, err = data.FromRows([][]float64{{}})
	assertInvalid(t, err, "1 rows and 0 columns")
	_, err = data.FromSlice(2, 2, []float64{1, 2, 3})
	assertInvalid(t, err, "for 2 x 2 is 3, but must be 4")
	_, err = data.FromSlice(-1, -1, []float64{1})
	assertInvalid(t, err, "cannot be -1 x -1")
	_, err = data.FromSlice(math.MaxInt, 2, []float64{1})
	assertInvalid(t, err, "each dimension is from 1")
	_, err = data.FromMatrix(mat.Transpose{})
	assertInvalid(t, err, "it is nil")
}

func TestANilOrZeroMatrixIsEmpty(t *testing.T) {
	for name, m := range map[string]*data.Matrix{"nil": nil, "zero": {}} {
		t.Run(name, func(t *testing.T) {
			rows, cols := m.Dims()
			assert.Zero(t, rows)
			assert.Zero(t, cols)
			assert.False(t, m.IsFloat32())
			assert.False(t, m.OnDevice())
			assert.PanicsWithValue(t, mat.ErrRowAccess, func() { m.At(0, 0) })
			values, err := data.ToSlice[float64](t.Context(), m)
			assert.NoError(t, err)
			assert.Empty(t, values)
			onHost, err := m.ToHost(t.Context())
			assert.NoError(t, err)
			assert.Same(t, m, onHost)

			for _, x := range []mat.Matrix{m, m.T()} {
				_, err = data.FromMatrix(x)
				assert.ErrorIs(t, err, data.ErrEmpty, "%T", x)
				_, err = data.ToDevice(t.Context(), x)
				assert.ErrorIs(t, err, data.ErrEmpty, "%T", x)
			}
			assert.NoError(t, m.Close())
		})
	}
}

func TestDeviceMatrixIsFreedWhenItsLastUserIsDone(t *testing.T) {
	meter := memres.Statistics(memres.Default())
	ctx := memres.WithResource(gputest.GPU(t), meter)
	host, err := data.FromRows([][]float32{{1, 2}, {3, 4}})
	require.NoError(t, err)
	resident := upload(ctx, t, host)
	assert.True(t, resident.OnDevice())
	assert.True(t, resident.IsFloat32())
	assert.True(t, mat.Equal(resident, host), "the matrix changed on its way there and back")
	back, err := resident.ToHost(ctx)
	require.NoError(t, err)
	assert.False(t, back.OnDevice())

	require.NoError(t, matrix.Of(resident).Use(func() error {
		err := errors.Join(resident.Close(), resident.Close())
		assert.Equal(t, 16, meter.Bytes().Current, "bytes while in use")
		return err
	}))
	assert.Zero(t, meter.Bytes().Current, "bytes afterwards")

	unread := upload(ctx, t, host)
	require.NoError(t, unread.Close())
	_, err = unread.ToHost(ctx)
	assert.ErrorIs(t, err, data.ErrClosed)
}

func TestAForgottenDeviceMatrixIsCollected(t *testing.T) {
	meter := memres.Statistics(memres.Default())
	upload(memres.WithResource(gputest.GPU(t), meter), t, mat.NewDense(2, 2, nil))
	for tries := 0; meter.Bytes().Current != 0; tries++ {
		require.Less(t, tries, 5000, "it was never freed")
		runtime.GC()
		time.Sleep(time.Millisecond)
	}
	time.Sleep(50 * time.Millisecond) // for the cleanup to close its stream too
}

func TestANilContextIsAnError(t *testing.T) {
	resident := upload(gputest.GPU(t), t, mat.NewDense(1, 1, nil))
	defer resident.Close()
	var none context.Context
	_, err := data.ToDevice(none, resident)
	assert.ErrorContains(t, err, "context is nil")
	_, err = resident.ToHost(none)
	assert.ErrorContains(t, err, "context is nil")
	_, err = data.ToSlice[float64](none, resident)
	assert.ErrorContains(t, err, "context is nil")
	_, err = data.FromDevice[float32](none, 1, 1, 256)
	assert.ErrorContains(t, err, "context is nil")
}

func TestNoGPUIsATypedError(t *testing.T) {
	gputest.StandIn(t, standin.Machine{Version: 12090})
	_, err := data.ToDevice(t.Context(), mat.NewDense(1, 1, nil))
	assert.ErrorIs(t, err, data.ErrNoGPU)
}

func TestForeignDeviceMemory(t *testing.T) {
	ctx := gputest.GPU(t)
	host, err := data.FromSlice(7, 1, []float32{0, 1, 2, 3, 4, 5, 6})
	require.NoError(t, err)
	owner := upload(ctx, t, host)
	defer owner.Close()
	p := memres.Pointer(matrix.Of(owner).Values())

	view, err := data.FromDevice[float32](ctx, 2, 3, p+4)
	require.NoError(t, err)
	values, err := data.ToSlice[float32](ctx, view)
	require.NoError(t, err)
	assert.Equal(t, []float32{1, 2, 3, 4, 5, 6}, values)
	require.NoError(t, view.Close())
	assert.Equal(t, 6.0, owner.At(6, 0), "the owner's memory after the view is closed")

	_, err = data.FromDevice[float32](ctx, 1, 1, 0)
	assertInvalid(t, err, "not an address in device memory")
	_, err = data.FromDevice[float64](ctx, 1, 1, p+4)
	assertInvalid(t, err, "multiple of the element size")
	_, err = data.FromDevice[float32](ctx, 1<<20, 1<<10, p)
	assertInvalid(t, err, "the allocation has")
}

func elements[T float32 | float64](t *testing.T, m *data.Matrix) []T {
	t.Helper()
	values, err := data.ToSlice[T](t.Context(), m)
	require.NoError(t, err)
	return values
}

func upload(ctx context.Context, t *testing.T, x mat.Matrix) *data.Matrix {
	t.Helper()
	m, err := data.ToDevice(ctx, x)
	require.NoError(t, err)
	return m
}

func assertInvalid(t *testing.T, err error, cause string) {
	t.Helper()
	assert.ErrorIs(t, err, data.ErrInvalidInput)
	assert.ErrorContains(t, err, cause)
}

func TestAMatrixPrintsItsShape(t *testing.T) {
	x, err := data.FromRows([][]float32{{1, 2}})
	require.NoError(t, err)
	assert.Equal(t, "1 x 2 float32 matrix", x.String())
	x, err = data.NameColumns(x, "length", "width")
	require.NoError(t, err)
	assert.Equal(t, "1 x 2 float32 matrix [length, width]", x.String())
	assert.Equal(t, "0 x 0 float64 matrix", (*data.Matrix)(nil).String())
}
