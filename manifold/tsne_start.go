package manifold

import (
	"context"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/num/rng"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// startDeviation is the standard deviation of the first coordinate of a start that the fit chooses.
const startDeviation = 1e-4

// start returns the initial positions, as rows x ops.PointWidth.
func (f *tsneFit) start(ctx context.Context) ([]float32, error) {
	dims, key := f.NComponents, rng.SplitMix64(f.RandomState, seedScatter)
	var coordinate func(i, d int) float32
	switch f.Init {
	case Random:
		coordinate = func(i, _ int) float32 { return float32(startDeviation * nearlyNormal(key, i)) }
	case PCA:
		const maxScatter = 2048 // a larger one would take longer to solve than all of a GPU's steps
		c, err := principalComponents(ctx, f.Problem, f.Input.Own, dims, maxScatter)
		if err != nil {
			return nil, err
		}
		// The jitter separates copies, and gives a column beyond the rank some extent. The back ends' scores differ by round-off, which
		// rounding to a step that the jitter hides nearly always removes.
		const jitter, step = 0.01, 0x1p-8
		scales := make([]float64, dims)
		for d, length := range c.lengths {
			if length > 0 {
				scales[d] = math.Sqrt(float64(f.Rows)) * (length / c.lengths[0]) / step
			}
		}
		coordinate = func(i, d int) float32 {
			return float32(startDeviation * math.FMA(jitter, nearlyNormal(key, i), step*math.RoundToEven(float64(c.scores[i])*scales[d])))
		}
	default:
		given := withinReach(f.model.start, dims)
		coordinate = func(i, _ int) float32 { return given[i] }
	}
	return f.points(ctx, coordinate)
}

// points returns rows x ops.PointWidth coordinates. Their i counts through rows x NComponents.
func (f *tsneFit) points(ctx context.Context, coordinate func(i, d int) float32) ([]float32, error) {
	dims, width := f.NComponents, ops.PointWidth(f.NComponents)
	start := hostmemory.Make[float32](f.Rows * width)
	return start, parallel.Each(ctx, f.Rows, func(row int) {
		for d := range dims {
			start[row*width+d] = coordinate(row*dims+d, d)
		}
	})
}

// nearlyNormal returns a random number of mean 0 and variance 1: a sum of four uniform ones, which unlike a logarithm rounds alike everywhere.
func nearlyNormal(key uint64, counter int) float64 {
	bits := rng.SplitMix64(key, uint64(counter))
	sum := bits&0xffff + bits>>16&0xffff + bits>>32&0xffff + bits>>48
	return (float64(sum) - 2*0xffff) * (math.Sqrt(3) / 0x10000)
}

// withinReach returns given positions as they are, unless one is well beyond where a finished map reaches. It then centres them, shrinks
// them to such a map's width, and draws in any far outliers. At such distances the forces are too weak to bring points back, and the
// mesh would be vast or coarse.
func withinReach(positions []float32, dims int) []float32 {
	const reach, usualRadius, outlierShare = 250, 100, 0.01
	if !slices.ContainsFunc(positions, func(v float32) bool { return v < -reach || v > reach }) {
		return positions
	}
	rows := len(positions) / dims
	moved, column, radius := hostmemory.Make[float32](len(positions)), hostmemory.Make[float32](rows), float32(0)
	medians, outliers := make([]float32, dims), int(outlierShare*float64(rows))
	for d := range dims {
		for row := range column {
			column[row] = positions[row*dims+d]
		}
		slices.Sort(column)
		medians[d] = column[rows/2]
		radius = max(radius, medians[d]-column[outliers], column[rows-1-outliers]-medians[d])
	}
	scale := usualRadius / max(radius, usualRadius)
	wall := max(2*radius*scale, 1)
	for i, v := range positions {
		moved[i] = min(max((v-medians[i%dims])*scale, -wall), wall)
	}
	return moved
}

func boundsOf(start []float32, dims int) ops.Box {
	box := ops.EmptyBox()
	for point := range slices.Chunk(start, ops.PointWidth(dims)) {
		box.Include(point)
	}
	return box
}
