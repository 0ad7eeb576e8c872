// Edits of neighbour lists that stay on the device.
#include "../internal/launch/device.cuh"

// ops.Neighbors: each array is queries x k.
struct NeighborLists {
  int* rows;
  double* keys;
};

// Appends the queries whose last key is at least `least`, in any order. *count starts at zero.
KERNEL(lists_find_reaching, 256, 1, const double* keys, int64_t queries, int64_t k, double least, int* count, int* found) {
  grid_stride(queries, [&](int64_t query) {
    if (keys[query * k + k - 1] >= least) found[atomicAdd(count, 1)] = int(query);
  });
}

// Copies list sources[i] to list targets[i], and turns each row r in it into numbers[r]. A null array is the identity.
KERNEL(lists_copy, 256, 1, NeighborLists from, NeighborLists to, int64_t count, int64_t k, const int* sources, const int* targets, const int* numbers) {
  grid_stride(count * k, [&](int64_t entry) {
    int64_t i = entry / k, source = (sources ? sources[i] : i) * k + entry % k, target = (targets ? targets[i] : i) * k + entry % k;
    to.rows[target] = numbers ? numbers[from.rows[source]] : from.rows[source];
    to.keys[target] = from.keys[source];
  });
}
