// Package fallback is the CPU back end. It has a package for each operation, at the same relative path
// as the operation's GPU twin under kernels.
//
// It is there for the library's estimators. Its signatures are in internal types, so programs cannot use
// it, and it is outside the promise of docs/compatibility.md.
package fallback
