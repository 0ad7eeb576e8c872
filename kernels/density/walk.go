package density

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/knn"
)

// treeWalk searches a kd-tree. It gives the nodes component ids and core keys, so that whole subtrees can be skipped.
type treeWalk struct {
	s            *gpu.Session
	tree         *knn.Tree
	components   kdtree.Marks[int32]
	nodeCoreKeys cuda.Ptr
}

// Nearest takes only queries that are among the tree's rows.
func (w *treeWalk) Nearest(queries *matrix.Storage, k int) (ops.Neighbors, error) {
	if queries == nil {
		return w.tree.Nearest(nil, k)
	}
	grouped, err := kdtree.Group(w.s.Context(), queries.OnHost(), w.tree.Metric)
	if err != nil {
		return ops.Neighbors{}, err
	}
	return w.tree.Nearest(grouped, k)
}

func (w *treeWalk) search(t *task) error {
	if t.coreKeys != nil && w.nodeCoreKeys == 0 {
		var coreKeys kdtree.Marks[float64]
		if err := w.tree.MarkCoreKeys(w.s.Context(), &coreKeys, t.coreKeys); err != nil {
			return err
		}
		w.nodeCoreKeys = gpu.Put(w.s, coreKeys.Nodes)
	}
	tree, launcher := w.tree.Param, launchWalkDensitySquared
	if w.tree.Absolute {
		launcher = launchWalkDensityAbsolute
	}
	if t.components != nil {
		if err := w.tree.MarkComponents(w.s.Context(), &w.components, t.components); err != nil {
			return err
		}
		tree.PlaceComponents, tree.NodeComponents, tree.NodeCoreKeys = gpu.Put(w.s, w.components.Places), gpu.Put(w.s, w.components.Nodes), w.nodeCoreKeys
		defer w.s.Free(tree.PlaceComponents, tree.NodeComponents)
	}
	launcher(w.s, w.tree.QueryGrid(), walkDensityArgs{Tree: tree, Task: t.taskParam})
	return w.s.Err()
}
