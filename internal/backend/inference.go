package backend

import (
	"context"
	"math"

	cpuinference "github.com/gpuaccel/gpuaccel/fallback/inference"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/backend/shards"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/packed"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	gpuinference "github.com/gpuaccel/gpuaccel/kernels/inference"
)

// Trees is an ensemble that is ready for queries. It is safe for concurrent use.
type Trees struct {
	model *packed.Model
	scan  float64 // of one row's walks
	bytes float64 // on the device
}

// NewTrees takes an ensemble that would pass its Check, and reads none of its nodes.
func NewTrees(e ops.Ensemble, link ops.Link) *Trees {
	t := &Trees{model: packed.New(e, link)}
	for _, tree := range e.Trees {
		// A core takes three steps in the time that it scans a value, but only one in a tree that outgrows its cache.
		const cachedNodes = 1 << 12
		nodes := float64(len(tree.Nodes))
		t.scan += (2 + math.Log2(nodes)) * min(max(nodes/cachedNodes, 1), 3) / 3
		t.bytes += 8 * (nodes + min(float64(len(tree.Values)), 2*nodes))
	}
	return t
}

// Inference returns the operation that passes a matrix through the trees.
func (t *Trees) Inference() Op[ops.Inference] {
	return Op[ops.Inference]{
		GPU: func(s *gpu.Session, rows *matrix.Storage, use func(ops.Inference) error) error {
			return gpuinference.Run(s, rows, t.model, use)
		},
		CPU: func(ctx context.Context, rows *matrix.Storage) (ops.Inference, error) {
			return cpuinference.Open(ctx, rows, t.model)
		},
		Join: shards.Inference,
	}
}

// Work is the expected size of a query whose result has this many bytes for each row. Each call uploads the trees, so a
// large forest leaves a few rows to the CPU.
func (t *Trees) Work(rows, cols, resultBytes int) dispatch.Work {
	n := float64(rows)
	return dispatch.Work{Scan: n * (t.scan + float64(cols+resultBytes)), Syncs: 4, TransferBytes: t.bytes + n*float64(resultBytes)}
}

// AnswerRow is Inference.Answer for one row, on the calling goroutine and with no allocation. The lengths must be right.
func AnswerRow[T matrix.Float](t *Trees, a ops.Answer, dst []float64, x []T) error {
	return cpuinference.AnswerRow(t.model, a, dst, x)
}

// ClassOfRow is to Inference.Labels as AnswerRow is to Answer. It returns the position among the classes.
func ClassOfRow[T matrix.Float](t *Trees, x []T) (int, error) {
	return cpuinference.ClassOfRow(t.model, x)
}
