//go:build !linux || !(amd64 || arm64) || nogpu

package kernels

var umapGraphImage, umapLayoutImage, umapSubspaceImage string
