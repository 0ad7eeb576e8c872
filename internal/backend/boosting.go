package backend

import (
	cpuboosting "github.com/gpuaccel/gpuaccel/fallback/boosting"
	"github.com/gpuaccel/gpuaccel/internal/backend/shards"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	gpuboosting "github.com/gpuaccel/gpuaccel/kernels/boosting"
)

// Boosting returns the operation behind gradient boosting: gradients, histograms and splits of binned rows.
func Boosting() Op[ops.Boosting] {
	return Op[ops.Boosting]{GPU: gpuboosting.Run, CPU: cpuboosting.Open, Join: shards.Boosting}
}
