// Package tsne is the CPU's stages of ops.TSNE: the affinities of the nearest neighbours, and the gradient descent.
package tsne

import (
	"context"
	"math"

	"github.com/gpuaccel/gpuaccel/fallback/graph"
	"github.com/gpuaccel/gpuaccel/fallback/internal/workers"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Open adds t-SNE's stages to a k-NN graph, for the duration of ctx.
func Open(ctx context.Context, knn ops.KNNGraph) ops.TSNE { return stages{knn, workers.New(ctx)} }

type stages struct {
	ops.KNNGraph
	workers.Pool
}

type affinities struct {
	graph.CSR
	numbers ops.Numbering
}

func (m stages) Affinities(lists ops.NeighborLists, r ops.AffinityRequest) (ops.Affinities, error) {
	found, err := lists.OnHost()
	if err == nil {
		found, err = graph.Renumber(m.Pool, found, r.Numbers)
	}
	if err != nil {
		return nil, err
	}
	k, probabilities := found.K, hostmemory.Make[float32](len(found.Rows))
	err = m.Each(len(found.Rows)/k, 200*k, func(start, end int) {
		scratch := make([]float64, k)
		for v := start; v < end; v++ {
			count := k
			for count > 0 && found.Rows[v*k+count-1] == int32(v) {
				count--
			}
			if count > 0 {
				conditionals(r, probabilities[v*k:], found.Keys[v*k:][:count], scratch[:count])
			}
		}
	})
	if err != nil {
		return nil, err
	}
	joined, err := graph.Symmetrize(m.Pool, found.Rows, probabilities, k, ops.MeanMix)
	if err != nil {
		return nil, err
	}
	edges, err := joined.CSR()
	return &affinities{edges, r.Numbers}, err
}

// conditionals writes probabilities in proportion to exp(-precision x squared distance), with the precision that gives them the
// perplexity, or comes nearest to it. That is found by Newton's method for its logarithm, kept within a bracket by bisection.
// offsets is scratch.
func conditionals(r ops.AffinityRequest, probabilities []float32, keys, offsets []float64) {
	const tolerance, maxSteps, maxHalfStep, negligible = 1e-7, 100, 0.6, 0x1p-40
	// The squared distances are mapped onto [0, 1], which makes the search the same at any scale.
	nearest, farthest := keys[0], keys[len(keys)-1]
	for j, key := range keys {
		if offsets[j] = 0; key > nearest {
			offsets[j] = (key - nearest) / (farthest - nearest)
			if !r.Squared {
				offsets[j] *= (key + nearest) / (farthest + nearest)
			}
		}
	}
	precision, low, high, sum := 4.0, 0.0, 0.0, 0.0
	for step := 1; ; step++ {
		var mean, square float64
		sum = 0
		for _, offset := range offsets {
			exponent := float64(offset * precision)
			weight := ops.Decay(exponent)
			term := float64(exponent * weight)
			sum, mean, square = sum+weight, mean+term, math.FMA(exponent, term, square)
		}
		// The entropy is log(sum) + mean, and falls with the log of the precision at the rate of the variance. Libraries round
		// logarithms differently, so this takes 2 (x - 1) / (x + 1) for log x, which is exact in the limit.
		mean /= sum
		wanted := float64(r.Perplexity * ops.Decay(mean))
		excess, variance := (sum-wanted)/(sum+wanted), math.FMA(-mean, mean, square/sum)
		if math.Abs(excess) < tolerance || !(variance > 0) || step == maxSteps {
			break
		}
		if excess > 0 {
			low = precision
		} else {
			high = precision
		}
		halfStep := max(min(excess/variance, maxHalfStep), -maxHalfStep)
		precision *= (1 + halfStep) / (1 - halfStep)
		if low > 0 && high > 0 && (precision <= low || precision >= high) {
			precision = math.Sqrt(low * high)
		}
	}
	for j, offset := range offsets {
		// Smaller ones would make subnormal forces, which are slow.
		if p := ops.Decay(float64(offset*precision)) / sum; p >= negligible {
			probabilities[j] = float32(p)
		}
	}
}
