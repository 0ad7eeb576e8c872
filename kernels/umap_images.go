//go:build linux && (amd64 || arm64) && !nogpu

package kernels

import _ "embed"

var (
	//go:embed images/umap_graph.fatbin
	umapGraphImage string
	//go:embed images/umap_layout.fatbin
	umapLayoutImage string
	//go:embed images/umap_subspace.fatbin
	umapSubspaceImage string
)
