package knn

import (
	"context"
	"errors"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// Lists is ops.Neighbors in device memory.
type Lists struct {
	s          *gpu.Session
	Queries, K int
	Rows, Keys cuda.Ptr // Queries x K of int32, and of float64
}

// NewLists returns uninitialised lists.
func NewLists(s *gpu.Session, queries, k int) Lists {
	return Lists{s, queries, k, s.Alloc(4 * queries * k), s.Alloc(8 * queries * k)}
}

// OnHost downloads the lists. It makes their host memory while the device is still working.
func (l Lists) OnHost() (ops.Neighbors, error) {
	if err := l.s.Err(); err != nil {
		return ops.Neighbors{}, err
	}
	rows, keys := parallel.MakeAhead[int32](l.Queries*l.K), parallel.MakeAhead[float64](l.Queries*l.K)
	_ = gpu.Get(l.s, rows(), l.Rows)
	return ops.Neighbors{K: l.K, Rows: rows(), Keys: keys()}, gpu.Get(l.s, keys(), l.Keys)
}

// OnDevice returns the lists of a search in this session as they are, and uploads any others. The caller may free them.
func OnDevice(s *gpu.Session, lists ops.NeighborLists) (Lists, error) {
	if l, ok := lists.(Lists); ok && l.s == s {
		return l, nil
	}
	n, err := lists.OnHost()
	if err != nil {
		return Lists{}, err
	}
	return Lists{s, len(n.Rows) / n.K, n.K, gpu.Put(s, n.Rows), gpu.Put(s, n.Keys)}, s.Err()
}

func (l Lists) param() neighborListsParam { return neighborListsParam{Rows: l.Rows, Keys: l.Keys} }

// copyTo queues copying count lists. how has the optional arrays of lists_copy.
func (l Lists) copyTo(to Lists, count int, how listsCopyArgs) {
	how.From, how.To, how.Count, how.K = l.param(), to.param(), count, l.K
	launchListsCopy(to.s, launch.GridStride(to.s, count*l.K), how)
}

// Reaching is that of ops.NeighborLists.
func (l Lists) Reaching(key float64) (queries []int32, lists ops.Neighbors, err error) {
	s, counter, found := l.s, l.s.Zeroed(4), l.s.Alloc(4*l.Queries)
	defer s.Free(counter, found)
	launchListsFindReaching(s, launch.GridStride(s, l.Queries), listsFindReachingArgs{Keys: l.Keys, Queries: l.Queries, K: l.K, Least: key, Count: counter, Found: found})
	var count [1]int32
	if err := gpu.Get(s, count[:], counter); err != nil || count[0] == 0 {
		return nil, ops.Neighbors{K: l.K}, err
	}
	queries = make([]int32, count[0])
	if err := gpu.Get(s, queries, found); err != nil {
		return nil, lists, err
	}
	slices.Sort(queries)
	s.Upload(found, gpu.Dense(queries))
	taken := NewLists(s, len(queries), l.K)
	defer s.Free(taken.Rows, taken.Keys)
	l.copyTo(taken, len(queries), listsCopyArgs{Sources: found})
	lists, err = taken.OnHost()
	return queries, lists, err
}

// Replace is that of ops.NeighborLists. It works in place.
func (l Lists) Replace(queries []int32, lists ops.Neighbors) (ops.NeighborLists, error) {
	if len(queries) == 0 {
		return l, l.s.Err()
	}
	from, err := OnDevice(l.s, lists)
	if err != nil {
		return nil, err
	}
	targets := gpu.Put(l.s, queries)
	defer l.s.Free(from.Rows, from.Keys, targets)
	from.copyTo(l, len(queries), listsCopyArgs{Targets: targets})
	return l, l.s.Err()
}

// Renumber frees the lists of a matrix's own rows, and returns those of the vertices of an ops.Numbering.
func (l Lists) Renumber(numbers cuda.Ptr) Lists {
	defer l.s.Free(l.Rows, l.Keys)
	renumbered := NewLists(l.s, l.Queries, l.K)
	l.copyTo(renumbered, l.Queries, listsCopyArgs{Targets: numbers, Numbers: numbers})
	return renumbered
}

// KeptLists is lists that outlive their session. It must not be closed while it is in use.
type KeptLists struct {
	lists      Lists
	rows, keys *matrix.Storage // have no shape, and only own the memory
}

// Keep takes the lists over from their session.
func (l Lists) Keep() (_ *KeptLists, err error) {
	k := &KeptLists{lists: Lists{nil, l.Queries, l.K, l.Rows, l.Keys}}
	if k.rows, err = matrix.Adopt(l.s, matrix.Shape{}, l.Rows); err != nil {
		return nil, err
	}
	if k.keys, err = matrix.Adopt(l.s, matrix.Shape{}, l.Keys); err != nil {
		return nil, errors.Join(err, k.rows.Close())
	}
	return k, nil
}

// Copy returns lists for a step to use up: in s if that is a session on their device, and otherwise on the host. s may be nil.
func (k *KeptLists) Copy(ctx context.Context, s *gpu.Session) (copied ops.NeighborLists, err error) {
	l := k.lists
	if s != nil && s.Device() == k.rows.Device() {
		to := NewLists(s, l.Queries, l.K)
		l.copyTo(to, l.Queries, listsCopyArgs{})
		return to, s.Err()
	}
	err = gpu.Run(ctx, k.rows.Device(), func(own *gpu.Session) (err error) {
		l.s = own
		copied, err = l.OnHost()
		return err
	})
	return copied, err
}

// Close frees the lists. k may be nil.
func (k *KeptLists) Close() error {
	if k == nil {
		return nil
	}
	return errors.Join(k.rows.Close(), k.keys.Close())
}
