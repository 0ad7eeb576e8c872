// Package boosting is ops.Boosting on the CPU.
package boosting
