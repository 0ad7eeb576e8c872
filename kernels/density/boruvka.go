package density

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/num/unionfind"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
	"github.com/gpuaccel/gpuaccel/kernels/internal/radix"
)

// SpanningTree runs Boruvka's algorithm with its state on the device; see boruvka.cu.
func (d *density) SpanningTree(r ops.SpanningTreeRequest) (tree ops.SpanningTree, err error) {
	s, n, f := d.s, d.count, forestParam{Count: d.count}
	coresOnHost, fragmentsOnHost, edgesOnHost := parallel.MakeAhead[float64](n), parallel.MakeAhead[int32](n), parallel.MakeAhead[ops.TreeEdge](n-1)
	var cores cuda.Ptr
	defer s.Free(launch.Slab{launch.Array(&cores, 8*n), launch.Array(&f.Fragments, 4*n), launch.Array(&f.Tree, 24*n)}.Alloc(s))
	if f.Knn, err = d.coreKeys(r, cores); err != nil {
		return tree, err
	}
	if err := s.Wait(); err != nil {
		return tree, err
	}
	r.Report(0)
	if tree.FragmentCount, err = d.boruvka(f, cores, r); err != nil {
		return tree, err
	}
	tree.CoreKeys, tree.Fragments, tree.Edges = coresOnHost(), fragmentsOnHost(), edgesOnHost()
	return tree, cmp.Or(gpu.Get(s, tree.CoreKeys, cores), gpu.Get(s, tree.Fragments, f.Fragments), d.sortEdges(f, tree.Edges))
}

// boruvka fills the forest's tree and fragments, and frees its neighbour lists.
func (d *density) boruvka(f forestParam, cores cuda.Ptr, r ops.SpanningTreeRequest) (fragments int, err error) {
	s, n, grid := d.s, d.count, launch.GridStride(d.s, d.count)
	defer s.Free(f.Knn.Rows, f.Knn.Keys, launch.Slab{
		launch.Array(&f.CoreKeys, 8*n), launch.Array(&f.Components, 4*n), launch.Array(&f.Edges, 24*n), launch.Array(&f.Exhausted, n),
		launch.Array(&f.Active, n), launch.Array(&f.Bounds, 8*n), launch.Array(&f.LightestRows, 4*n), launch.Array(&f.Sizes, 4*n),
		launch.Array(&f.Parents, 4*n), launch.Array(&f.Tally, 24),
	}.Alloc(s))
	launchBoruvkaStart(s, grid, boruvkaStartArgs{F: f, CoreKeys: cores, Scale: r.CoreScale})
	search := task{taskParam: taskParam{
		Kind: taskKindMinOutgoingEdge, Limit: math.Inf(1), Components: f.Components, Active: f.Active, Results: f.Edges, CoreKeys: f.CoreKeys,
	}}
	// Bounds spare brute force little. So it ignores them and finds each row's own edge, which later rounds reuse.
	if _, walks := d.searcher.(*treeWalk); walks {
		search.Bounds = f.Bounds
	} else {
		search.active = make([]bool, n)
	}
	if r.RowFragments {
		fragments = n
		s.Upload(f.Fragments, gpu.Dense(unionfind.New(n)))
	}
	for found, args := []int{0}, (boruvkaArgs{F: f}); found[0] < n-1; r.Report(found[0]) {
		launchBoruvkaUpdateEdges(s, grid, args)
		launchBoruvkaActivate(s, grid, args)
		if search.active == nil || gpu.Get(s, search.active, f.Active) == nil && slices.Contains(search.active, true) {
			if err := d.search(&search); err != nil {
				return 0, err
			}
		}
		launchBoruvkaChooseEdges(s, grid, args)
		launchBoruvkaMerge(s, grid, args)
		launchBoruvkaRelabel(s, grid, args)
		if err := gpu.Get(s, found, f.Tally); err != nil {
			return 0, err
		}
		if fragments == 0 {
			fragments = n - found[0]
			launchBoruvkaNumberFragments(s, grid, args)
			launchBoruvkaLabelFragments(s, grid, args)
		}
	}
	return fragments, nil
}

// sortEdges downloads the tree's edges in their total order, by a stable sort on each field from the least significant.
func (d *density) sortEdges(f forestParam, edges []ops.TreeEdge) error {
	var order radix.Pairs
	var sorted cuda.Ptr
	s, grid := d.s, launch.GridStride(d.s, len(edges))
	defer s.Free(append(order.Arrays(len(edges)), launch.Array(&sorted, 16*len(edges))).Alloc(s))
	for field, bytes := range [...]int{edgeFieldEnds: parallel.CeilDiv(bits.Len(uint(f.Count*f.Count)), 8), edgeFieldKey: 8, edgeFieldWeight: 8} {
		launchEdgeSortKeys(s, grid, edgeSortKeysArgs{F: f, Field: field, Order: order.Values, Keys: order.Keys})
		order.Sort(s, len(edges), bytes)
	}
	launchGatherTreeEdges(s, grid, gatherTreeEdgesArgs{F: f, Order: order.Values, Sorted: sorted})
	return gpu.Get(s, edges, sorted)
}
