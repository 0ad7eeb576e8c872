package boosting

import (
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// gradientRows is the length of a block, whose arrays stay in the L1 cache.
const gradientRows = 512

// block is one worker's numbers for some rows, before their weights. In each step, vectors do the rows that they can.
type block struct {
	gradients, hessians, losses, greatest, total [gradientRows]float32
	ones                                         []float32
	stats                                        ops.GradientStats
}

func (b *booster) newStats() ops.GradientStats {
	return ops.GradientStats{Gradient: make([]float32, len(b.Base)), Hessian: make([]float32, len(b.Base))}
}

func (b *booster) Gradients() (ops.GradientStats, error) {
	for i := range b.blocks {
		if b.blocks[i].stats = b.newStats(); b.blocks[i].ones == nil {
			b.blocks[i].ones = slices.Repeat([]float32{1}, gradientRows)
		}
	}
	const blocksPerTask = 16
	err := b.team.Blocks(b.ctx, b.x.Rows, gradientRows*max(1, blocksPerTask/len(b.Base)), func(worker, start, end int) {
		for first := start; first < end; first += gradientRows {
			b.differentiate(&b.blocks[worker], first, min(first+gradientRows, end))
		}
	})
	total := b.newStats()
	for i := range b.blocks {
		own := &b.blocks[i].stats
		for k := range total.Gradient {
			total.Gradient[k], total.Hessian[k] = max(total.Gradient[k], own.Gradient[k]), max(total.Hessian[k], own.Hessian[k])
		}
		total.Training.Merge(own.Training)
		total.Validation.Merge(own.Validation)
	}
	return total, err
}

func (b *booster) differentiate(s *block, start, end int) {
	rows, targets, scores, weights := b.x.Rows, b.Targets[start:end], b.scores[start:], s.ones[:end-start]
	if b.Weights != nil {
		weights = b.Weights[start:end]
	}
	if b.Loss != ops.MultinomialLoss {
		s.oneOutput(&b.BoostingProblem, targets, scores)
		s.weigh(b.gradients[start:], weights, 0)
	} else {
		s.softmax(targets, scores, rows, len(b.Base), b.Scored)
		for class := range b.Base {
			s.oneClass(targets, scores[class*rows:], class)
			s.weigh(b.gradients[class*rows+start:], weights, class)
		}
	}
	if b.Scored {
		s.sumLosses(&s.stats.Training, weights, 1)
		s.sumLosses(&s.stats.Validation, weights, -1)
	}
}

func (s *block) oneOutput(p *ops.BoostingProblem, targets, scores []float32) {
	done := 0
	if p.Loss == ops.BinomialLoss {
		var losses []float32
		if p.Scored {
			losses = s.losses[:]
		}
		done = simd.Binomial(s.gradients[:], s.hessians[:], losses, targets, scores)
	}
	for i := done; i < len(targets); i++ {
		s.gradients[i], s.hessians[i], s.losses[i] = derivatives(p.Loss, p.Quantile, targets[i], scores[i], p.Scored)
	}
}

func (s *block) softmax(targets, scores []float32, stride, classes int, scored bool) {
	for i := simd.Softmax(s.greatest[:], s.total[:len(targets)], scores, stride, classes); i < len(targets); i++ {
		s.greatest[i], s.total[i] = softmax(scores[i:], stride, classes)
	}
	for i := 0; scored && i < len(targets); i++ {
		s.losses[i] = multinomialLoss(scores[int(targets[i])*stride+i], s.greatest[i], s.total[i])
	}
}

func (s *block) oneClass(targets, scores []float32, class int) {
	for i := simd.Multinomial(s.gradients[:], s.hessians[:], targets, scores, s.greatest[:], s.total[:], class); i < len(targets); i++ {
		s.gradients[i], s.hessians[i] = multinomial(scores[i], s.greatest[i], s.total[i], int(targets[i]) == class)
	}
}

// weigh stores the training rows' weighted gradients and Hessians.
func (s *block) weigh(pairs [][2]float32, weights []float32, output int) {
	done, gradient, hessian := simd.Weigh(pairs, s.gradients[:], s.hessians[:], weights)
	for i := done; i < len(weights); i++ {
		if w := weights[i]; w > 0 {
			pairs[i] = [2]float32{s.gradients[i] * w, s.hessians[i] * w}
			gradient, hessian = max(gradient, pairs[i][0], -pairs[i][0]), max(hessian, pairs[i][1])
		}
	}
	s.stats.Gradient[output], s.stats.Hessian[output] = max(s.stats.Gradient[output], gradient), max(s.stats.Hessian[output], hessian)
}

// sumLosses adds those of the rows whose weight has a sign.
func (s *block) sumLosses(sum *ops.LossSum, weights []float32, sign float32) {
	for i := simd.SumLosses((*[3]int64)(sum), s.losses[:], weights, sign); i < len(weights); i++ {
		if w := weights[i] * sign; w > 0 {
			sum.Add(float32(s.losses[i] * w))
		}
	}
}
