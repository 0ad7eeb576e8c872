package backend

import (
	"cmp"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
)

// MinWalkedPairs is the size of search, in queries x rows, from which the GPU walks a kd-tree. Below it,
// brute force is done before the tree is built. Tests lower it.
var MinWalkedPairs = 1e10

func (c *Corpus) suitsTree(queries *matrix.Storage, k int) bool {
	const maxNeighbors = 256 // each GPU thread keeps its own top-k
	shape, count := c.Rows.Shape(), cmp.Or(queries, c.Rows).Shape().Rows
	return kdtree.Suits(shape, c.Metric) && k <= maxNeighbors && float64(count)*float64(shape.Rows) >= MinWalkedPairs
}
