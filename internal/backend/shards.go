package backend

import (
	"context"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/backend/shards"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
)

// backends is the ways to get one interface of the seam.
type backends[B any] struct {
	gpu  shards.Opener[B]
	cpu  func() (B, error)
	join func(context.Context, ranks.Input, []shards.Part[B]) B // nil for an algorithm that needs the rows in one place
}

func (b backends[B]) run(ctx context.Context, method string, in ranks.Input, work dispatch.Work, algorithm func(B) error) (accel.Placement, error) {
	input, own := matrix.Of(in.Own), in.OwnRows()
	inParts := func(parts []shards.Part[B]) error {
		return in.Group.Attempt(func() error { return algorithm(b.join(ctx, in, parts)) })
	}
	whole := algorithm
	if in.Group != nil {
		if own == 0 {
			return accel.Placement{Backend: accel.CPU, Reason: accel.UnsupportedInput, Detail: "this rank has no rows"}, inParts(nil)
		}
		work = work.Times(float64(own) / float64(in.Shape.Rows))
		whole = func(backend B) error { return inParts([]shards.Part[B]{{Backend: backend, Rows: own}}) }
	}
	call := dispatch.Call{
		Method: method, Input: input, Work: work,
		GPU: func(s *gpu.Session) error { return b.gpu(s, input, whole) },
		CPU: func() error {
			backend, err := b.cpu()
			if err != nil {
				return err
			}
			return whole(backend)
		},
	}
	if b.join != nil {
		call.SplitRows = own
		call.Split = func(shares []dispatch.Share) error { return shards.OnDevices(input.OnHost(), shares, b.gpu, inParts) }
	}
	return accel.Run(ctx, call)
}
