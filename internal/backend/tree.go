package backend

import (
	"cmp"
	"context"

	"github.com/gpuaccel/gpuaccel/fallback/distance"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	gpuknn "github.com/gpuaccel/gpuaccel/kernels/knn"
)

// MinWalkedPairs is the size of search, in queries x rows, from which the GPU walks a kd-tree. Below it,
// brute force is done before the host has built the tree. Tests lower it.
var MinWalkedPairs = 1e10

func (c *Corpus) suitsTree(queries *matrix.Storage, k int) bool {
	const maxNeighbors = 256 // each GPU thread keeps its own top-k
	shape, count := c.Rows.Shape(), cmp.Or(queries, c.Rows).Shape().Rows
	return kdtree.Suits(shape, c.Metric) && k <= maxNeighbors && float64(count)*float64(shape.Rows) >= MinWalkedPairs
}

// nearestInTree searches the corpus's kd-tree on the GPU. It returns no rows if there is no tree to search.
func (c *Corpus) nearestInTree(s *gpu.Session, queries *matrix.Storage, k int) (none ops.Neighbors, err error) {
	p, err := c.prepared(s.Context())
	if err != nil || p.Tree() == nil {
		return none, err
	}
	var grouped *kdtree.Tree
	if queries != nil {
		if grouped, err = treeOver(s.Context(), queries, c.Metric, kdtree.Group); grouped == nil {
			return none, err
		}
	}
	return gpuknn.PutTree(s, p.Tree()).Nearest(grouped, k)
}

// treeOver checks the values of rows that are in use, and builds their kd-tree on the host. It returns nil
// for rows that do not suit one.
func treeOver(ctx context.Context, rows *matrix.Storage, metric ops.Metric, build func(context.Context, matrix.Host, ops.Metric) (*kdtree.Tree, error)) (*kdtree.Tree, error) {
	if !kdtree.Suits(rows.Shape(), metric) {
		return nil, nil
	}
	host, err := distance.Checked(ctx, rows)
	if err != nil {
		return nil, err
	}
	return build(ctx, host, metric)
}
