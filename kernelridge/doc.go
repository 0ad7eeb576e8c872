// Package kernelridge has scikit-learn's [KernelRidge], which is exact and takes up to 32,768 rows, and the transformer
// [Nystroem], with which a linear model approximates a kernel method on any number of rows. See docs/kernel-ridge.md.
//
// A model never changes, holds no device memory, and is safe for concurrent use. Its methods return copies.
package kernelridge
