// Density clustering's searches in few dimensions, through a kd-tree.
#include "../knn/tree.cuh"
#include "task.cuh"

KERNEL(walk_density_squared, 32 * kWalkWarps, 4, Tree tree, Task task) { walk_for_leaf<false, RowSearch>(tree, tree, task); }
KERNEL(walk_density_absolute, 32 * kWalkWarps, 4, Tree tree, Task task) { walk_for_leaf<true, RowSearch>(tree, tree, task); }
