// Package ranks keeps the processes of one fit in step.
//
// Every rank runs the same algorithm on the same totals. Each exchange begins with an AllGather whose
// header has the sender's status, so a rank that has failed, or must start again, can join whichever
// exchange the others have reached without knowing what it is for.
package ranks

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/sys/logging"
)

// Group is the ranks of one fit. Nil is a process that fits alone, and exchanges nothing.
//
// Once the fit has ended, later exchanges do nothing but return an error.
type Group struct {
	ctx    context.Context
	comm   data.Communicator
	starts []int // each rank's first row, and then the total

	ended      *sharedError
	restarting bool
	attempts   int
	solved     bool
}

var errRestart = errors.New("another rank is starting again")

// Fit calls fit, and returns an error on every rank if any has one. The ranks must agree on the method,
// and on the settings, which are a struct or nil.
func Fit[M any](ctx context.Context, method string, settings any, opts data.FitOptions, fit func(*Group) (M, error)) (model M, err error) {
	if opts.Communicator == nil {
		return fit(nil)
	}
	g, err := join(ctx, opts.Communicator)
	if err != nil {
		return model, err
	}
	err = errors.New("its goroutine exited")
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v", value)
			logging.Logger().Error("gpuaccel: a panic ends the fit on every rank", "method", method, "panic", value, "stack", string(debug.Stack()))
		}
		err = g.leave(err)
	}()
	if ctx == nil {
		return model, valid.ErrNilContext
	}
	if err := g.agree(method, settings); err != nil {
		return model, err
	}
	return fit(g)
}

// Refuse returns ErrRefused if opts has a communicator, for a fit that cannot run across ranks. It tells the
// other ranks, which may be waiting in a fit that can.
func Refuse(opts data.FitOptions) error {
	if opts.Communicator == nil {
		return nil
	}
	g, err := join(context.Background(), opts.Communicator)
	if err != nil {
		return err
	}
	return g.leave(ErrRefused)
}

// ErrRefused is a communicator given to a call that has no use for one.
var ErrRefused = fmt.Errorf("%w: it cannot work across ranks; leave out WithCommunicator", data.ErrInvalidInput)

func join(ctx context.Context, comm data.Communicator) (g *Group, err error) {
	defer func() {
		if value := recover(); value != nil { // as the methods of a nil pointer may
			err = fmt.Errorf("%w: the communicator cannot be used: %v", data.ErrInvalidInput, value)
		}
	}()
	if rank, size := comm.Rank(), comm.Size(); rank < 0 || rank >= size {
		return nil, fmt.Errorf("%w: the communicator has rank %d of %d", data.ErrInvalidInput, rank, size)
	}
	return &Group{ctx: ctx, comm: comm}, nil
}

// leave is the last exchange, unless this fit or one inside it has already ended on every rank.
func (g *Group) leave(err error) error {
	if _, shared := errors.AsType[*sharedError](err); shared {
		return err
	}
	if g.restarting = false; g.ended == nil && err != nil {
		g.fail(err)
	}
	if _, _ = g.exchange("leave", nil, nil); g.ended != nil {
		return g.ended
	}
	return nil
}

// NextAlgorithm comes before the first Attempt at each algorithm of a fit.
func (g *Group) NextAlgorithm() { g.attempts, g.solved = 0, false }

// Attempt runs an algorithm until every rank has finished it. A back end may call it again after a
// failure of its own, and the other ranks then start again too, on the back ends that they have.
func (g *Group) Attempt(algorithm func() error) error {
	switch {
	case g == nil:
		return algorithm()
	case g.solved:
		return nil
	}
	if g.attempts++; g.attempts > 1 && g.Err() == nil {
		_, _ = g.send(statusRestart, "", nil, nil)
	}
	for g.ended == nil {
		g.restarting = false
		err := algorithm()
		if err == nil {
			_, err = g.exchange("solved", nil, nil)
		}
		if g.Err() == nil {
			g.solved = err == nil
			return err
		}
	}
	return g.Err()
}

// Err says why exchanges have stopped. The error wraps nothing, so that a back end cannot mistake another
// rank's lack of memory for its own; [Fit] returns the real one.
func (g *Group) Err() error {
	switch {
	case g == nil:
		return nil
	case g.ended != nil:
		return errors.New(g.ended.Error())
	case g.restarting:
		return errRestart
	default:
		return nil
	}
}
