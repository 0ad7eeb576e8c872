//go:build linux && (amd64 || arm64) && !nogpu

package kernels

import _ "embed"

// One variable for each image, so that the linker drops those that a program never launches.
var (
	//go:embed images/collect.fatbin
	collectImage string
	//go:embed images/collect_hopper.fatbin
	collectHopperImage string
	//go:embed images/density.fatbin
	densityImage string
	//go:embed images/distances.fatbin
	distancesImage string
	//go:embed images/gram.fatbin
	gramImage string
	//go:embed images/index.fatbin
	indexImage string
	//go:embed images/loss.fatbin
	lossImage string
	//go:embed images/maps.fatbin
	mapsImage string
	//go:embed images/nearest.fatbin
	nearestImage string
	//go:embed images/nearest_few.fatbin
	nearestFewImage string
	//go:embed images/nearest_hopper.fatbin
	nearestHopperImage string
	//go:embed images/pack.fatbin
	packImage string
	//go:embed images/probe.fatbin
	probeImage string
	//go:embed images/seeding.fatbin
	seedingImage string
	//go:embed images/select.fatbin
	selectImage string
	//go:embed images/sums.fatbin
	sumsImage string
	//go:embed images/tree.fatbin
	treeImage string
	//go:embed images/triangle.fatbin
	triangleImage string
	//go:embed images/umap_graph.fatbin
	umapGraphImage string
	//go:embed images/umap_layout.fatbin
	umapLayoutImage string
	//go:embed images/umap_subspace.fatbin
	umapSubspaceImage string
)
