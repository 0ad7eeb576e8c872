//go:build !linux || !(amd64 || arm64) || nogpu

package kernels

// This build loads no driver, and so carries no images.
var distancesImage, gramImage, lossImage, mapsImage, nearestImage, nearestHopperImage, packImage, probeImage, seedingImage, sumsImage string
