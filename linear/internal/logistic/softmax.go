package logistic

import (
	"context"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Probabilities turns the scores of rows into their probabilities, in place if there is room.
func Probabilities(ctx context.Context, scores []float64, classes int) ([]float64, error) {
	outputs, proba := Outputs(classes), scores
	if outputs == 1 {
		proba = make([]float64, 2*len(scores))
	}
	return proba, parallel.Blocks(ctx, parallel.Workers(), len(scores)/outputs, 1+1<<14/classes, func(_, start, end int) {
		for row := start; row < end; row++ {
			own := proba[row*classes:][:classes]
			own[0] = scores[row*outputs]
			Softmax(own)
		}
	})
}

// Softmax replaces one row's scores, at the start of p, by the probability of each class.
func Softmax(p []float64) {
	if len(p) == 2 {
		p[0], p[1] = 0, p[0]
	}
	peak, sum := slices.Max(p), 0.0
	for k, score := range p {
		if p[k] = 1; score != peak {
			p[k] = math.Exp(score - peak)
		}
		sum += p[k]
	}
	for k := range p {
		p[k] /= sum
	}
}
