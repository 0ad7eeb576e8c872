// Package data holds what every estimator takes and returns: the matrix, fit options and errors.
//
// Estimators accept any [mat.Matrix], one sample a row. A [Matrix] adds float32, sparse rows, device memory and a schema.
//
//   - Numbers: [FromSlice], [FromRows] and [FromArrow], and [ToSlice] to read them back.
//   - Sparse rows: [FromCSR] and [FromTriplets], and [ToCSR].
//   - Tables, with names, categories, times and missing values: [FromColumns] and [FromArrowWithSchema].
//   - Documents: [FromDocuments].
//   - Rows that several calls on the GPU will use: [ToDevice].
//
// Package dataio reads all of these from files. The functions named With..., such as [WithWeights], are options of a fit.
// An error about data or settings matches [ErrInvalidInput].
package data

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/device/profile"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/logging"
	"github.com/gpuaccel/gpuaccel/internal/sys/wording"
)

// Matrix is a read-only matrix of float32 or float64, dense or sparse, in host or device memory.
// It is safe for concurrent use.
type Matrix struct{ handle }

// handle is an alias, so that the embedded field is unexported.
type handle = matrix.Handle

var _ mat.Matrix = (*Matrix)(nil)

func (m *Matrix) storage() *matrix.Storage {
	if m == nil {
		return new(matrix.Storage)
	}
	return matrix.Of(&m.handle)
}

// Dims returns the numbers of rows and columns.
func (m *Matrix) Dims() (rows, cols int) {
	shape := m.storage().Shape()
	return shape.Rows, shape.Cols
}

// String describes the matrix without its elements, as in "150 x 2 float64 matrix [length, width]". To print those, use [mat.Formatted].
func (m *Matrix) String() string {
	shape, kind := m.storage().Shape(), "float64 matrix"
	if shape.Float32 {
		kind = "float32 matrix"
	}
	if shape.Sparse {
		kind = "sparse " + kind
	}
	if m.OnDevice() {
		kind += " on the GPU"
	}
	return wording.Shape(shape.Rows, shape.Cols, kind, matrix.SchemaOf(m).Names())
}

// At returns one element. As [mat.Matrix] requires, it panics on an index out of range.
//
// The first call on a device matrix copies all of it to the host, and logs that. If the copy fails,
// At logs the error and returns NaN; use [Matrix.ToHost] to handle it.
func (m *Matrix) At(i, j int) float64 {
	rows, cols := m.Dims()
	if i < 0 || i >= rows {
		panic(mat.ErrRowAccess)
	}
	if j < 0 || j >= cols {
		panic(mat.ErrColAccess)
	}
	host, err := m.storage().ToHost(context.Background())
	if err != nil {
		logging.Logger().Error("gpuaccel: cannot read a device matrix", "error", err)
		return math.NaN()
	}
	return host.At(i, j)
}

// T returns the transpose, without a copy.
func (m *Matrix) T() mat.Matrix { return mat.Transpose{Matrix: m} }

// IsFloat32 reports whether the elements are float32 rather than float64.
func (m *Matrix) IsFloat32() bool { return m.storage().Shape().Float32 }

// OnDevice reports whether the elements are in GPU memory.
func (m *Matrix) OnDevice() bool { return m.storage().Device() != nil }

// Close frees a device matrix; calls that are using it finish first. It does nothing to a host
// matrix or a closed one. The garbage collector frees a forgotten matrix, but a shortage of device
// memory does not make it run, so do not rely on it.
func (m *Matrix) Close() error { return m.storage().Close() }

// ToHost returns the matrix in host memory: itself, or the one copy that a device matrix keeps.
func (m *Matrix) ToHost(ctx context.Context) (*Matrix, error) {
	if !m.OnDevice() {
		return m, nil
	}
	host, err := m.storage().ToHost(ctx)
	if err != nil {
		return nil, fmt.Errorf("ToHost: %w", err)
	}
	return m.movedTo(host), nil
}

// movedTo returns a copy of the rows as a matrix with the same schema.
func (m *Matrix) movedTo(copied *matrix.Storage) *Matrix {
	return matrix.WithSchema(matrix.Wrap[Matrix](copied), matrix.SchemaOf(m))
}

// ToDevice copies x to the GPU, so that several calls can use it with one upload. A device matrix is copied straight from its GPU.
// The caller closes the result. Without a GPU the error matches [ErrNoGPU], and x can be used as it is.
func ToDevice(ctx context.Context, x mat.Matrix) (*Matrix, error) {
	m, err := FromMatrix(x)
	if err == nil {
		m, err = m.upload(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("ToDevice: %w", err)
	}
	return m, nil
}

func (m *Matrix) upload(ctx context.Context) (_ *Matrix, err error) {
	defer hostmemory.Guard().Recover(&err)
	device, err := gpu.Chosen(ctx)
	if err != nil {
		return nil, err
	}
	var uploaded *matrix.Storage
	rows, cols := m.Dims()
	err = profile.Transfer(ctx, "ToDevice", rows, cols, profile.Observed{Device: device.Name, InputBytes: m.storage().Shape().Bytes()}, func(ctx context.Context) (err error) {
		uploaded, err = m.storage().Upload(ctx, device)
		return err
	})
	return m.movedTo(uploaded), err
}

// ToSlice returns the elements of m, row after row, with any zeros. Where m already holds them in that form and
// precision, the slice shares its memory.
func ToSlice[T float32 | float64](ctx context.Context, m *Matrix) (_ []T, err error) {
	defer hostmemory.Guard().Recover(&err)
	host, err := m.storage().Host(ctx)
	if err != nil {
		return nil, fmt.Errorf("ToSlice: %w", err)
	}
	var stored any = host.Float64s
	if host.Float32 {
		stored = host.Float32s
	}
	if values, ok := stored.([]T); ok && host.Stride == host.Cols {
		return values[: host.Rows*host.Cols : host.Rows*host.Cols], nil
	}
	values, err := collect[T](host.Rows, host.Cols, host.At)
	if err != nil {
		return nil, fmt.Errorf("ToSlice: %w", err)
	}
	return values, nil
}
