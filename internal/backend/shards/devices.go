package shards

import (
	"cmp"
	"errors"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
)

// Opener is kernels.Run or its like: it calls use with the rows on a device, and again, with fewer of
// them there at once, if use fails for lack of memory.
type Opener[B any] func(s *gpu.Session, rows *matrix.Storage, use func(B) error) error

// tenant is the goroutine that holds a part open on its device. It only waits while the part is in use.
type tenant[B any] struct {
	opened   chan B // closed once it has left the device
	verdicts chan error
	session  *gpu.Session
	waiting  bool
	err      error
	panicked any
}

// OnDevices calls algorithm with a part on each device. If some run out of memory, they shrink their
// blocks while the others keep theirs, and it calls it again.
func OnDevices[B any](host matrix.Host, shares []dispatch.Share, open Opener[B], algorithm func([]Part[B]) error) (err error) {
	tenants, parts := make([]*tenant[B], len(shares)), make([]Part[B], len(shares))
	for i, share := range shares {
		tenants[i], parts[i] = &tenant[B]{opened: make(chan B), verdicts: make(chan error)}, Part[B]{First: share.First, Rows: share.Rows}
		go tenants[i].hold(share, matrix.OnHost(host.Slice(share.First, share.Rows)), open)
	}
	defer func() { err = cmp.Or(dismiss(tenants), err) }()
	for {
		for i, t := range tenants {
			if !t.waiting {
				parts[i].Backend, t.waiting = <-t.opened
			}
		}
		if slices.ContainsFunc(tenants, func(t *tenant[B]) bool { return !t.waiting }) {
			return errors.New("a device left without its rows") // it has the real error
		}
		if err = algorithm(parts); !gpu.IsOutOfMemory(err) {
			return err
		}
		short := 0
		for _, t := range tenants {
			if own := t.session.Err(); gpu.IsOutOfMemory(own) {
				t.verdicts <- own
				t.waiting, short = false, short+1
			}
		}
		if short == 0 {
			return err
		}
	}
}

func (t *tenant[B]) hold(share dispatch.Share, rows *matrix.Storage, open Opener[B]) {
	defer close(t.opened)
	defer func() { t.panicked = recover() }()
	t.err = renumber(share.Run(func(s *gpu.Session) error {
		t.session = s
		return open(s, rows, func(backend B) error {
			t.opened <- backend
			return <-t.verdicts
		})
	}), share.First)
}

// dismiss returns when every device is free, with the chief of their errors.
func dismiss[B any](tenants []*tenant[B]) error {
	errs := make([]error, len(tenants))
	for _, t := range tenants {
		close(t.verdicts)
	}
	for i, t := range tenants {
		for range t.opened { //nolint:revive // until it is closed
		}
		errs[i] = t.err
	}
	for _, t := range tenants {
		if t.panicked != nil {
			panic(t.panicked)
		}
	}
	return chief(errs)
}
