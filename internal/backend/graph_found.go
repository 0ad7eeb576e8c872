package backend

import (
	"context"
	"errors"
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels"
	gpuknn "github.com/gpuaccel/gpuaccel/kernels/knn"
)

// FoundGraph is an approximate k-NN graph that lasts between calls, so that the rows and codes that found it can be
// freed before it is used. It is on a device if that has room to spare, and otherwise on the host.
type FoundGraph struct {
	kept *gpuknn.KeptLists
	// listed is the lists of all the rows, or if some are kept, the exact ones of the rows that had too few hits.
	listed ops.Neighbors
	short  []int32
}

// FindGraph returns the neighbours of each of the corpus's rows, through its file. The caller closes it.
func (c *Corpus) FindGraph(ctx context.Context, method string, p ops.Probe) (_ *FoundGraph, err error) {
	g := new(FoundGraph)
	if d := c.codes.kept; d != nil && d.HasRows() {
		op := Op[*gpu.Session]{
			GPU: func(s *gpu.Session, _ *matrix.Storage, use func(*gpu.Session) error) error { return use(s) },
			CPU: func(context.Context, *matrix.Storage) (*gpu.Session, error) { return nil, nil },
		}
		call := Local(method, matrix.Wrap[data.Matrix](d.rows), c.probeWork(c.Rows.Shape().Rows, p))
		err = serve(ctx, c, call, op, func(s *gpu.Session) error { return g.findOnDevice(s, d, p) })
	}
	switch {
	case err != nil:
	case g.kept != nil:
		err = c.fillExactly(ctx, method, nil, g.short, nil, g.listed)
	default:
		g.listed, err = c.probeFully(ctx, method, nil, p)
	}
	if err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

// findOnDevice does nothing without a session, or if lists that stayed on the device might crowd out the next step.
func (g *FoundGraph) findOnDevice(s *gpu.Session, d *deviceCodes, p ops.Probe) error {
	const bytesPerEdge = 64 // 12 for the lists, and the rest for a symmetric graph to be built from a copy of them
	err := g.Close()        // the lists of an earlier attempt, whose session failed after finding them
	if g.kept = nil; err != nil || s == nil {
		return err
	}
	if !s.HasRoom(bytesPerEdge * d.rows.Shape().Rows * p.K) {
		return s.Err()
	}
	lists, err := d.Graph(s, p)
	if err == nil {
		g.short, g.listed, err = lists.Reaching(math.Inf(1))
	}
	if err == nil {
		g.kept, err = lists.Keep()
	}
	return err
}

// Op returns the graph as an operation, whose search ignores its request. The call's input is the rows.
func (g *FoundGraph) Op() Op[ops.KNNGraph] {
	return Op[ops.KNNGraph]{
		CPU: func(ctx context.Context, rows *matrix.Storage) (ops.KNNGraph, error) {
			return foundSearch{hostRows{ctx, rows}, g, ctx, nil}, nil
		},
		GPU: once(func(s *gpu.Session, rows *matrix.Storage) (_ ops.KNNGraph, err error) {
			search := foundSearch{hostRows{s.Context(), rows}, g, s.Context(), s}
			if rows.Device() != nil {
				search.Gatherer, err = kernels.Checked(s, rows)
			}
			return search, err
		}),
	}
}

// Close frees the device's memory. g may be nil.
func (g *FoundGraph) Close() error {
	if g == nil {
		return nil
	}
	return g.kept.Close()
}

type foundSearch struct {
	ops.Gatherer
	graph *FoundGraph
	ctx   context.Context
	s     *gpu.Session // nil on the CPU
}

func (f foundSearch) Search(ops.KNNRequest) (lists ops.NeighborLists, approximate bool, err error) {
	if f.graph.kept == nil {
		return f.graph.listed, true, nil
	}
	if lists, err = f.graph.kept.Copy(f.ctx, f.s); err == nil {
		lists, err = lists.Replace(f.graph.short, f.graph.listed)
	}
	return lists, true, err
}
