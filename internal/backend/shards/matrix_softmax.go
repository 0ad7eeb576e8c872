package shards

import (
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

type softmax struct {
	matrixOps
	own     []ops.Softmax
	results [][]float64 // for each part: the value, 1 if it is not exact, the gradient and the curvature
}

func (m matrixOps) Softmax(whole ops.Objective, units []float64) ops.Softmax {
	own, _ := collect(m.set, func(_ int, p matrixPart) (ops.Softmax, error) {
		return p.Backend.Softmax(m.objective(whole, p), units), nil
	})
	return softmax{m, own, make([][]float64, len(own))}
}

func (l softmax) At(whole ops.SoftmaxRequest) (value float64, exact bool, err error) {
	split := 2 + len(whole.Gradient)
	size := split + len(whole.Curvature)
	total, err := l.sum("softmax", size, func(i int, _ matrixPart) ([]float64, error) {
		if len(l.results[i]) < size {
			l.results[i] = make([]float64, size)
		}
		r, result := whole, l.results[i][:size]
		if r.Gradient = result[2:split]; r.Curvature != nil {
			r.Curvature = result[split:]
		}
		value, exact, err := l.own[i].At(r)
		if result[0], result[1] = value, 1; exact {
			result[1] = 0
		}
		return result, err
	})
	copy(whole.Gradient, total[2:])
	copy(whole.Curvature, total[split:])
	return total[0], total[1] == 0, err
}

func (l softmax) Close() {
	for _, part := range l.own {
		part.Close()
	}
}
