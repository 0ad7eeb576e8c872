package ops

import (
	"context"
	"math"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/exact"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// PartialLloyd is what every back end's Lloyd also offers, so that its rows can be one part of a larger matrix.
type PartialLloyd interface {
	Lloyd
	// Sums is Step without the division into means. The result is valid until the next call.
	Sums() (ClusterSums, error)
	// MoveTo replaces the centres.
	MoveTo(centers []float64)
}

// ClusterSums is each cluster's exact sum of weight x row, with its total weight as one more column. Each sum
// is a fixed-point superaccumulator of Window.Limbs limbs, so the order of addition does not matter.
type ClusterSums struct {
	Window exact.Window
	Cols   int
	Limbs  []int64 // clusters x (Cols + 1) x Window.Limbs
	// Planar lays out a cluster's limbs by significance and then by column, as the GPU does.
	Planar bool
}

// Clusters returns their number.
func (s ClusterSums) Clusters() int { return len(s.Limbs) / (s.Cols + 1) / s.Window.Limbs }

// Cell returns the limbs of one sum, where they are not planar.
func (s ClusterSums) Cell(cluster, col int) []int64 {
	return s.Limbs[(cluster*(s.Cols+1)+col)*s.Window.Limbs:]
}

// ClustersPerTask returns how many clusters' sums are worth handing to another core.
func (s ClusterSums) ClustersPerTask() int { return max(1, 1<<12/s.Cols) }

// Means writes each cluster's mean to next, or its present centre if it has no weight.
func (s ClusterSums) Means(ctx context.Context, workers int, centers, next []float64) (Proposal, error) {
	p := Proposal{Shifts: make([]float64, s.Clusters()), Masses: make([]float64, s.Clusters())}
	return p, parallel.Blocks(ctx, workers, s.Clusters(), s.ClustersPerTask(), func(_, start, end int) {
		for cluster := start; cluster < end; cluster++ {
			center, mean := centers[cluster*s.Cols:][:s.Cols], next[cluster*s.Cols:][:s.Cols]
			mass := s.Window.Value(s.Cell(cluster, s.Cols))
			if mass.Hi == 0 {
				copy(mean, center)
				continue
			}
			for col := range mean {
				mean[col] = exact.Quotient(s.Window.Value(s.Cell(cluster, col)), mass)
			}
			p.Shifts[cluster], p.Masses[cluster] = simd.SquaredDistance(mean, center), mass.Hi
		}
	})
}

// SumWindow returns the range of exponents that holds exact sums of weight x value, and of the weights alone.
func SumWindow(m valid.Magnitudes, shape matrix.Shape, weights *Weights) exact.Window {
	low, high := 0, 1
	if m.Greatest > 0 {
		fractionBits := 52
		if shape.Float32 {
			fractionBits = 23
		}
		low, high = min(low, math.Ilogb(m.Least)-fractionBits), max(high, math.Ilogb(m.Greatest)+1)
	}
	if weights != nil {
		low, high = low+weights.lowestBit, high+1
	}
	return exact.WindowFor(low, high)
}
