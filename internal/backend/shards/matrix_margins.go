package shards

import (
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

type marginLoss struct {
	matrixOps
	own []ops.MarginLoss
}

func (m matrixOps) MarginLoss(whole ops.MarginTruth) ops.MarginLoss {
	own := make([]ops.MarginLoss, len(m.parts))
	_ = m.each(func(i int, p matrixPart) error {
		own[i] = p.Backend.MarginLoss(whole.Slice(m.offset(p), p.Rows))
		return nil
	})
	return marginLoss{m, own}
}

func (l marginLoss) At(margins []ops.Margin, vectors [][]float64) ([]float64, error) {
	width := l.Shape.Cols + 1
	size := len(vectors) * width
	total, err := l.sum("margin loss", size+len(margins), func(i int, _ matrixPart) ([]float64, error) {
		own := slices.Concat(vectors...)
		values, err := l.own[i].At(margins, slices.Collect(slices.Chunk(own, width)))
		return append(own, values...), err
	})
	for k, v := range vectors {
		copy(v, total[k*width:])
	}
	return total[size:], err
}

func (l marginLoss) Close() {
	for _, part := range l.own {
		part.Close()
	}
}
