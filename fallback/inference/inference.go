// Package inference is ops.Inference on the CPU: it walks rows down the trees of an ensemble.
package inference

import (
	"context"
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Model is an ensemble that has passed its Check, and its link.
type Model struct {
	ensemble *ops.Ensemble
	link     ops.Link
}

// New returns the model of an ensemble.
func New(e *ops.Ensemble, link ops.Link) *Model { return &Model{e, link.Resolved()} }

// Open returns the operation on a matrix that is in use, for the duration of ctx.
func (m *Model) Open(ctx context.Context, t *matrix.Storage) (ops.Inference, error) {
	host, err := t.HostInUse(ctx)
	return batch{m, host, ctx}, err
}

type batch struct {
	*Model
	matrix.Host
	ctx context.Context
}

func (b batch) Answer(a ops.Answer) ([]float64, error) {
	width := a.Width(len(b.ensemble.Base))
	out := make([]float64, b.Rows*width)
	for row := range b.Rows {
		if err := AnswerRow(b.Model, a, out[row*width:][:width], b.Gather([]int{row})); err != nil {
			return nil, ops.AtRow(err, row)
		}
	}
	return out, b.ctx.Err()
}

func (b batch) Labels(classes []int) ([]int, error) {
	labels := make([]int, b.Rows)
	for row := range labels {
		class, err := ClassOfRow(b.Model, b.Gather([]int{row}))
		if err != nil {
			return nil, ops.AtRow(err, row)
		}
		labels[row] = classes[class]
	}
	return labels, b.ctx.Err()
}

// ClassOfRow returns the likeliest class of one row.
func ClassOfRow[T matrix.Float](m *Model, x []T) (int, error) {
	scores := make([]float64, len(m.ensemble.Base))
	err := AnswerRow(m, ops.Scores, scores, x)
	return m.link.Class(scores), err
}

// AnswerRow fills dst with the answer for one row.
func AnswerRow[T matrix.Float](m *Model, a ops.Answer, dst []float64, x []T) error {
	e, row := m.ensemble, make([]float64, len(x))
	for col, v := range x {
		if row[col] = float64(v); math.Abs(row[col]) > valid.MaxMagnitude {
			return &data.ValueError{Input: "X", Col: col, Value: row[col]}
		}
	}
	scores := dst[:copy(dst, e.Base)]
	for i := range e.Trees {
		for k, v := range e.Trees[i].LeafOf(e.Inputs, row) {
			scores[e.Trees[i].Output+k] += v
		}
	}
	for k := range scores {
		scores[k] /= m.link.Divisor
	}
	if a == ops.Predictions {
		m.link.Apply(scores)
	} else if a == ops.Probabilities {
		m.link.Probabilities(dst, len(scores))
	}
	if !valid.Finite(dst...) {
		return valid.ErrOverflow
	}
	return nil
}
