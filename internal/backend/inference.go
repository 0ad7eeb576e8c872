package backend

import (
	cpuinference "github.com/gpuaccel/gpuaccel/fallback/inference"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Trees is an ensemble that is ready for queries. It is safe for concurrent use.
type Trees struct {
	cpu *cpuinference.Model
}

// NewTrees takes an ensemble that would pass its Check.
func NewTrees(e ops.Ensemble, link ops.Link) *Trees { return &Trees{cpuinference.New(&e, link)} }

// Inference returns the operation that passes a matrix through the trees.
func (t *Trees) Inference() Op[ops.Inference] { return Op[ops.Inference]{CPU: t.cpu.Open} }

// Work is the expected size of a query whose result has this many bytes for each row.
func (t *Trees) Work(rows, cols, resultBytes int) dispatch.Work {
	return dispatch.Work{Scan: dispatch.Scan(rows, cols), TransferBytes: float64(rows) * float64(resultBytes)}
}

// AnswerRow is Inference.Answer for one row, on the calling goroutine and with no allocation. The lengths must be right.
func AnswerRow[T matrix.Float](t *Trees, a ops.Answer, dst []float64, x []T) error {
	return cpuinference.AnswerRow(t.cpu, a, dst, x)
}

// ClassOfRow is to Inference.Labels as AnswerRow is to Answer. It returns the position among the classes.
func ClassOfRow[T matrix.Float](t *Trees, x []T) (int, error) { return cpuinference.ClassOfRow(t.cpu, x) }
