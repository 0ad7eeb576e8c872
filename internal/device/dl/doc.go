// Package dl loads shared libraries on Linux, without cgo.
package dl
