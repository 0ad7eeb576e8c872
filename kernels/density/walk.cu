// Density clustering's searches in few dimensions, through a kd-tree.
#include "../knn/tree.cuh"
#include "task.cuh"

KERNEL(walk_density_squared, kWalkThreads, 4, Tree tree, Task task) { walk_for_leaf<false, RowSearch>(tree, tree, task, thread_in_grid()); }
KERNEL(walk_density_absolute, kWalkThreads, 4, Tree tree, Task task) { walk_for_leaf<true, RowSearch>(tree, tree, task, thread_in_grid()); }
