//go:build !linux || !(amd64 || arm64) || nogpu

package kernels

// This build loads no driver, and so carries no images.
var (
	collectImage, collectHopperImage, distancesImage, gramImage, indexImage, lossImage, mapsImage                                 string
	nearestImage, nearestFewImage, nearestHopperImage, packImage, probeImage, seedingImage, selectImage, sumsImage, triangleImage string
)
