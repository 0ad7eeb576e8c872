//go:build !linux || !(amd64 || arm64) || nogpu

package kernels

// This build loads no driver, and so carries no images.
var (
	collectImage       string
	collectHopperImage string
	densityImage       string
	distancesImage     string
	gramImage          string
	indexImage         string
	lossImage          string
	mapsImage          string
	nearestImage       string
	nearestFewImage    string
	nearestHopperImage string
	packImage          string
	probeImage         string
	seedingImage       string
	selectImage        string
	sumsImage          string
	treeImage          string
	triangleImage      string
	umapGraphImage     string
	umapLayoutImage    string
	umapSubspaceImage  string
)
