// Package svm has scikit-learn's support vector machines: [SVC] and [SVR] with kernels, and [LinearSVC] and [LinearSVR] for many
// rows or columns. See docs/svm.md.
//
// A model never changes, holds no device memory, and is safe for concurrent use. Its methods return copies.
package svm
