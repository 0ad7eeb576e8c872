// Package backend runs an estimator's algorithm on the GPU or the CPU, on several devices, or across ranks.
// It is the only caller of packages kernels and fallback.
//
// An algorithm is written once, against an interface of package ops, and given to [Run] with that
// operation's [Op]. To add an operation, declare its interface in ops and write a function here that returns
// its Op, in a file of its own. Nothing lists the operations, so a program links only the kernels that it uses.
package backend

import (
	"context"
	"errors"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/backend/shards"
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
)

// Op is the implementations of one operation. B is its interface in package ops.
type Op[B any] struct {
	// GPU calls use with the operation over rows on the session's device. It may call it again after running
	// out of memory, with the rows streamed in smaller blocks. Nil gives the reason accel.UnsupportedSetting.
	GPU shards.Opener[B]
	// CPU returns the operation over rows that are in use, on the host or a device, for the duration of ctx.
	CPU func(ctx context.Context, rows *matrix.Storage) (B, error)

	// Join makes one B of several over ranges of the input's rows, which lets the operation run on several
	// devices and across ranks. Without it, input that ranks share gets ranks.ErrRefused.
	Join func(ctx context.Context, in ranks.Input, parts []shards.Part[B]) B
	// Split serves several devices in place of Join, for an operation that divides the SplitRows rows that it
	// searches, and not its input. With neither, the first listed device runs alone, and the placement says so.
	Split     func(ctx context.Context, shares []dispatch.Share, use func(B) error) error
	SplitRows int

	// Sparse is the operation's form for sparse rows. With AnyLayout, the fields above take those too. With neither,
	// they are made dense.
	Sparse    *Op[B]
	AnyLayout bool

	// HostOnly lets an operation that has no GPU form run under accel.RequireGPU, as a step before those that have.
	HostOnly bool

	// Check, if not nil, refuses unsuitable input before a back end is chosen.
	Check func(ctx context.Context, rows *matrix.Storage) error
}

// Unsplit returns the operation for an algorithm that needs all the rows on one back end.
func (op Op[B]) Unsplit() Op[B] {
	op.Join, op.Split = nil, nil
	if op.Sparse != nil {
		op.Sparse = new(op.Sparse.Unsplit())
	}
	return op
}

// OnHost returns the operation for a step that only reads the rows on the host, before others that may run on the GPU.
func (op Op[B]) OnHost() Op[B] {
	op.GPU, op.HostOnly = nil, true
	if op.Sparse != nil {
		op.Sparse = new(op.Sparse.OnHost())
	}
	return op
}

// fitTo returns the operation's form for the layout of the input, which it makes dense if there is none for sparse rows.
func (op Op[B]) fitTo(ctx context.Context, in *ranks.Input) (_ Op[B], err error) {
	switch {
	case !in.Shape.Sparse || op.AnyLayout:
	case op.Sparse != nil:
		op = *op.Sparse
	default:
		in.Shape = in.Shape.AsDense()
		in.Own, err = query.Dense(ctx, in.Own)
	}
	return op, err
}

// once is the Op.GPU of an operation that does not stream its rows, and so is opened only once.
func once[B any](open func(*gpu.Session, *matrix.Storage) (B, error)) shards.Opener[B] {
	return func(s *gpu.Session, rows *matrix.Storage, use func(B) error) error {
		b, err := open(s, rows)
		if err != nil {
			return err
		}
		return use(b)
	}
}

// Call is one method call of an estimator.
type Call struct {
	Method string // such as "KMeans.Fit", for logs and profiles
	Input  ranks.Input
	Work   dispatch.Work // over the rows of all ranks

	device   *cuda.Device // as dispatch.Call.Device
	prepares bool         // as dispatch.Call.Prepares
}

// Local returns a call on rows that no other rank shares, as those of a query are.
func Local(method string, x *data.Matrix, work dispatch.Work) Call {
	return Call{Method: method, Input: ranks.Alone(x), Work: work}
}

// preparing is Local for a call that places rows for later calls, whose work this is.
func preparing(method string, x *data.Matrix, work dispatch.Work) Call {
	return Call{Method: method, Input: ranks.Alone(x), Work: work, prepares: true}
}

// Run calls algorithm with an operation over the input, on the back end that the dispatcher chooses.
//
// The algorithm must be able to start again from the beginning: it is called again if a GPU runs out of
// memory (with the rows streamed, then on fewer devices, and at last on the CPU), and if another rank restarts.
func Run[B any](ctx context.Context, call Call, op Op[B], algorithm func(B) error) (accel.Placement, error) {
	op, err := op.fitTo(ctx, &call.Input)
	if err != nil {
		return accel.Placement{}, err
	}
	input, group := matrix.Of(call.Input.Own), call.Input.Group
	if group != nil && op.Join == nil {
		return accel.Placement{}, ranks.ErrRefused
	}
	if op.Check != nil {
		if err := op.Check(ctx, input); err != nil {
			return accel.Placement{}, err
		}
	}
	local := dispatch.Call{Method: call.Method, Input: input, Work: call.Work, SplitRows: op.SplitRows, Device: call.device, Prepares: call.prepares, HostOnly: op.HostOnly}
	if op.Join != nil {
		local.SplitRows = call.Input.OwnRows()
	}

	use := algorithm // given one back end that has all this process's rows
	if group != nil {
		group.NextAlgorithm()
		own, onParts := call.Input.OwnRows(), joined(ctx, call.Input, op, algorithm)
		if own == 0 {
			return accel.Placement{Backend: accel.CPU, Reason: accel.UnsupportedInput, Detail: "this rank has no rows"}, onParts(nil)
		}
		local.Work = call.Work.Times(float64(own) / float64(call.Input.Shape.Rows))
		use = func(b B) error { return onParts([]shards.Part[B]{{Backend: b, Rows: own}}) }
	}

	paths := dispatch.Paths{CPU: func() error {
		b, err := op.CPU(ctx, input)
		if err != nil {
			return err
		}
		return use(b)
	}}
	if op.GPU != nil {
		paths.GPU = func(s *gpu.Session) error { return op.GPU(s, input, use) }
	}
	if op.Join != nil {
		paths.Split = func(shares []dispatch.Share) error {
			return shards.OnDevices(input, shares, op.GPU, joined(ctx, call.Input, op, algorithm))
		}
	} else if op.Split != nil {
		paths.Split = func(shares []dispatch.Share) error { return op.Split(ctx, shares, algorithm) }
	}
	return dispatch.Run(ctx, local, paths)
}

// joined returns the algorithm as a function of this process's parts, in step with any other ranks.
func joined[B any](ctx context.Context, in ranks.Input, op Op[B], algorithm func(B) error) func([]shards.Part[B]) error {
	return func(parts []shards.Part[B]) error {
		return in.Group.Attempt(func() error { return algorithm(op.Join(ctx, in, parts)) })
	}
}

// Transform is Run for an algorithm whose result is a matrix, and so may hold device memory. It frees a
// result that the call made before failing or starting again.
func Transform[B any](ctx context.Context, call Call, op Op[B], algorithm func(B) (*matrix.Storage, error)) (*data.Matrix, error) {
	var result *data.Matrix
	_, err := Run(ctx, call, op, func(b B) error {
		if err := result.Close(); err != nil {
			return err
		}
		storage, err := algorithm(b)
		result = matrix.Wrap[data.Matrix](storage)
		return err
	})
	if err != nil {
		return nil, errors.Join(err, result.Close())
	}
	return result, nil
}
