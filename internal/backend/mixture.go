package backend

import (
	cpumixture "github.com/gpuaccel/gpuaccel/fallback/mixture"
	"github.com/gpuaccel/gpuaccel/internal/backend/shards"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	gpumixture "github.com/gpuaccel/gpuaccel/kernels/mixture"
)

// Mixture returns the operation behind Gaussian mixtures: each row's memberships, and each component's moments.
func Mixture() Op[ops.Mixture] {
	return Op[ops.Mixture]{GPU: gpumixture.Run, CPU: cpumixture.Open, Join: shards.Mixture}
}

// MembershipsOfRow is the Memberships of one row of usable values, on the calling goroutine and with no allocation. It fills
// probabilities, unless that is nil.
func MembershipsOfRow[T matrix.Float](g *ops.Gaussians, probabilities []float64, x []T) (label int, logDensity float64, err error) {
	return cpumixture.OfRow(g, probabilities, x)
}
