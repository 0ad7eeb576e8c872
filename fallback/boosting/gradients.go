package boosting

import (
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

func (b *booster) newStats() ops.GradientStats {
	return ops.GradientStats{Gradient: make([]float32, len(b.Base)), Hessian: make([]float32, len(b.Base))}
}

func (b *booster) Gradients() (ops.GradientStats, error) {
	own := make([]ops.GradientStats, b.pool.Size)
	err := parallel.Blocks(b.pool.Ctx, b.pool.Size, b.x.Rows, 1<<13, func(worker, start, end int) {
		if own[worker].Gradient == nil {
			own[worker] = b.newStats()
		}
		for row := start; row < end; row++ {
			b.differentiate(&own[worker], row)
		}
	})
	total := b.newStats()
	for _, stats := range own {
		for k := range stats.Gradient {
			total.Gradient[k], total.Hessian[k] = max(total.Gradient[k], stats.Gradient[k]), max(total.Hessian[k], stats.Hessian[k])
		}
		total.Training.Merge(stats.Training)
		total.Validation.Merge(stats.Validation)
	}
	return total, err
}

func (b *booster) differentiate(stats *ops.GradientStats, row int) {
	rows, weight := b.x.Rows, float32(1)
	if b.Weights != nil {
		weight = b.Weights[row]
	}
	set := func(output int, gradient, hessian float32) {
		if weight > 0 {
			gradient, hessian = gradient*weight, hessian*weight
			b.gradients[output*rows+row] = [2]float32{gradient, hessian}
			stats.Gradient[output], stats.Hessian[output] = max(stats.Gradient[output], gradient, -gradient), max(stats.Hessian[output], hessian)
		}
	}
	var loss float32
	if b.Loss == ops.MultinomialLoss {
		greatest, total := softmax(b.scores[row:], rows, len(b.Base))
		class := int(b.Targets[row])
		for k := range b.Base {
			gradient, hessian := multinomial(b.scores[k*rows+row], greatest, total, k == class)
			set(k, gradient, hessian)
		}
		loss = multinomialLoss(b.scores[class*rows+row], greatest, total)
	} else {
		var gradient, hessian float32
		gradient, hessian, loss = derivatives(b.Loss, b.Quantile, b.Targets[row], b.scores[row], b.Scored)
		set(0, gradient, hessian)
	}
	switch {
	case b.Scored && weight > 0:
		stats.Training.Add(loss * weight)
	case b.Scored && weight < 0:
		stats.Validation.Add(loss * -weight)
	}
}
