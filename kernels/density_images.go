//go:build linux && (amd64 || arm64) && !nogpu

package kernels

import _ "embed"

var (
	//go:embed images/density.fatbin
	densityImage string
	//go:embed images/tree.fatbin
	treeImage string
)
