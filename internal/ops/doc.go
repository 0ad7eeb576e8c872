// Package ops declares the operations that algorithms are written against: [KMeans], [Matrix], [Index],
// [Density], [KNNGraph], [Graph], [UMAP], [TSNE] and [Pairwise]. Package kernels implements each on the GPU and package
// fallback on the CPU, and backend.Run hands one of the two to an algorithm.
//
// It also has the types of their requests and results.
// A matrix in a slice is row-major. A method that takes no context stops when that of its call ends.
package ops
