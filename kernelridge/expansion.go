package kernelridge

import (
	"context"
	"errors"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// expansion is what both models are: each output is a weighted sum of the kernel's values with some training rows.
type expansion struct {
	fitted
	rows       *matrix.Storage // on the host
	gamma      float64
	weights    ops.KernelWeights
	references *backend.KernelReferences
}

// keep copies the listed rows of x, and prepares their kernel.
func (e *expansion) keep(ctx context.Context, x *data.Matrix, list []int, s estimator.KernelSettings) error {
	taken, err := backend.Take(ctx, x, list)
	if err != nil {
		return err
	}
	if e.rows, err = matrix.Of(taken).ToHost(ctx); taken.OnDevice() {
		err = errors.Join(err, taken.Close())
	}
	if err == nil {
		e.gamma, err = s.FitGamma(ctx, e.rows)
	}
	if err != nil {
		return err
	}
	return e.prepare(ctx, s)
}

func (e *expansion) prepare(ctx context.Context, s estimator.KernelSettings) (err error) {
	e.references, err = backend.NewKernelReferences(ctx, s.Function(e.gamma), e.rows)
	return err
}

// restore checks a model that was loaded, whose weights have this name.
func (e *expansion) restore(saved *modelfile.Rows, weights string, s estimator.KernelSettings) (err error) {
	if e.rows, err = saved.Restore(); err != nil {
		return err
	}
	switch e.cols = e.rows.Shape().Cols; {
	case e.count() == 0 || e.cols == 0 || e.weights.Outputs < 1:
		return data.ErrEmpty
	case !(e.gamma > 0 && valid.Finite(e.gamma)):
		return &data.SettingError{Field: "gamma", Value: e.gamma, Want: "positive and finite"}
	}
	if err := estimator.CheckVector(weights, e.weights.Values, e.count()*e.weights.Outputs, estimator.Unbounded); err != nil {
		return err
	}
	return e.prepare(context.Background(), s)
}

// count returns the number of rows that the model keeps.
func (e *expansion) count() int {
	if e.rows == nil {
		return 0
	}
	return e.rows.Shape().Rows
}

// Gamma returns the kernel's gamma: the setting, or what its rule gave.
func (e *expansion) Gamma() float64 { return e.gamma }

func (e *expansion) sums() backend.Op[ops.KernelSums] {
	if e.references.AreMostlyZeros() {
		return e.references.Sums().OnHost()
	}
	return e.references.Sums()
}

func (e *expansion) call(method string, x *data.Matrix) backend.Call {
	return backend.Local(method, x, e.references.Work(matrix.Of(x).Shape().Rows, e.weights.Outputs))
}
