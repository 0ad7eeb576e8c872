//go:build !linux

// Package hostmemory reads how much memory the machine has.
package hostmemory

// Total returns zero, for unknown.
func Total() float64 { return 0 }
