//go:build !linux || !(amd64 || arm64) || nogpu

package kernels

var densityImage, treeImage string
