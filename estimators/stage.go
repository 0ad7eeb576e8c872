package estimators

import (
	"context"
	"errors"

	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/memres"
)

// stage is [backend.Stage] for steps whose results may be far wider than x, as an encoder's are. If those fill the device
// and the mode forbids the CPU, a restartable use starts again with x on the host, from where each step can stream it.
// Ranks cannot restart, since the error has ended their fit.
func stage(ctx context.Context, method string, x *Matrix, calls int, restartable bool, use func(*Matrix) error) error {
	uploaded := false
	err := backend.Stage(ctx, method, x, calls, func(staged *Matrix) error {
		uploaded = matrix.Of(staged) != matrix.Of(x)
		return use(staged)
	})
	if uploaded && restartable && errors.Is(err, memres.ErrOutOfMemory) {
		return use(x)
	}
	return err
}
