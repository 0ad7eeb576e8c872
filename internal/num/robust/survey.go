package robust

import (
	"hash/maphash"
	"math"
	"slices"
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/rng"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Survey is what a sample says about how to lay rows out for the distance filter. Like a Centering, it
// affects only speed.
//
// The filter's error grows with a row's distance from the origin. Where rows are far closer to each other than to
// the origin, as with a column in large units, it cannot tell them apart. Those rows get a local origin. The rows
// that are nearest to one origin are a cell, as in an IVF index, and are quantised as residuals from it.
type Survey struct {
	Centering           // whose Scale also suits the residuals
	Origins   []float64 // cells x cols. The first is Centering.Origin, and the others are rows. Ordinary data has one cell
	HasCopies bool      // whether two sampled rows are equal
}

// MaxCells leaves one value of a byte free.
const MaxCells = 255

// Cells returns the number of origins.
func (s Survey) Cells() int { return len(s.Origins) / len(s.Origin) }

// NewSurvey samples rows, which need not have been checked, and finds up to maxCells origins. Under the cosine they
// are among the rows scaled to unit length. The inner product and the Manhattan distance always have one cell.
func NewSurvey(rows ops.Gatherer, shape matrix.Shape, metric ops.Metric, maxCells int) (Survey, error) {
	const rowsPerSample, samplesPerCell = 16, 32
	if metric != ops.Euclidean && metric != ops.Cosine {
		maxCells = 1
	}
	gather := func(list []int) ([]float64, error) {
		values, err := rows.Gather(list)
		for row := range slices.Chunk(values, shape.Cols) {
			ops.PrepareRow(row, row, metric)
		}
		return values, err
	}
	cols, central := shape.Cols, CenteringSample(shape.Rows)
	size := min(max((1<<17)/cols, 64), 512, shape.Rows/rowsPerSample)
	sample, err := gather(append(central, StratifiedSample(shape.Rows, size)...))
	if err != nil {
		return Survey{}, err
	}
	s := Survey{Centering: NewCentering(sample[:len(central)*cols], cols, shape.Float32)}
	s.Origins, sample = slices.Clone(s.Origin), sample[len(central)*cols:]
	s.HasCopies = hasCopies(sample, cols)
	for s.Cells() < maxCells && size > 0 {
		distances := s.addOrigins(sample, maxCells)
		if s.Cells() > 1 {
			s.fitScale(distances, shape.Float32)
		}
		// A sample with few rows in each cell has probably missed some.
		larger := min(4*size, 8*maxCells, shape.Rows/rowsPerSample)
		if s.Cells() == 1 || s.Cells()*samplesPerCell < size || larger <= size {
			break
		}
		size = larger
		if sample, err = gather(StratifiedSample(shape.Rows, size)); err != nil {
			return Survey{}, err
		}
	}
	return s, nil
}

// StratifiedSample draws one row from each of size equal ranges. Even steps could fall in with a period of the rows.
func StratifiedSample(rows, size int) []int {
	sample := make([]int, size)
	for i := range sample {
		first, end := i*rows/size, (i+1)*rows/size
		sample[i] = first + int(rng.SplitMix64(uint64(size), uint64(i))%uint64(end-first))
	}
	return sample
}

func hasCopies(sample []float64, cols int) bool {
	seed, seen := maphash.MakeSeed(), make(map[uint64]bool, len(sample)/cols)
	for row := range slices.Chunk(sample, cols) {
		hash := maphash.Bytes(seed, unsafe.Slice((*byte)(unsafe.Pointer(&row[0])), 8*cols))
		if seen[hash] {
			return true
		}
		seen[hash] = true
	}
	return false
}

// addOrigins makes an origin of each crowded row that it comes upon, until many in succession are not crowded. It takes
// turns between a random row and, as farthest-first traversal does, the one that is farthest from any origin. It returns
// each sampled row's squared distance to its origin.
func (s *Survey) addOrigins(sample []float64, maxCells int) []float64 {
	const patience = 24
	cols := len(s.Origin)
	distances := slices.Repeat([]float64{math.Inf(1)}, len(sample)/cols)
	nearest, gaps := make([]int, len(distances)), make([]float64, 0, maxCells)
	approach := func(cell int) {
		origin := s.Origins[cell*cols:][:cols]
		gaps = gaps[:0]
		for earlier := range slices.Chunk(s.Origins[:(cell+1)*cols], cols) {
			gaps = append(gaps, simd.SquaredDistance(earlier, origin))
		}
		for i := range distances {
			if gaps[nearest[i]] >= 4*distances[i] { // by the triangle inequality, the row is no nearer to this origin
				continue
			}
			if d := simd.SquaredDistance(sample[i*cols:][:cols], origin); d < distances[i] {
				distances[i], nearest[i] = d, cell
			}
		}
	}
	for cell := range s.Cells() {
		approach(cell)
	}
	untried := hostmemory.Indices(len(distances))
	for misses := 0; misses < patience && len(untried) > 0 && s.Cells() < maxCells; misses++ {
		pick := int(rng.SplitMix64(0, uint64(len(untried))) % uint64(len(untried)))
		for i := 0; misses%2 == 1 && i < len(untried); i++ {
			if distances[untried[i]] > distances[untried[pick]] {
				pick = i
			}
		}
		candidate := untried[pick]
		untried[pick], untried = untried[len(untried)-1], untried[:len(untried)-1]
		if row := sample[candidate*cols:][:cols]; isCrowded(row, distances[candidate], sample, distances) {
			s.Origins, misses = append(s.Origins, row...), -1
			approach(s.Cells() - 1)
		}
	}
	return distances
}

// isCrowded reports whether several other sampled rows are far nearer to a row than its origin is, at this squared distance.
func isCrowded(row []float64, fromOrigin float64, sample, distances []float64) bool {
	const ratio = 10 // of distances. In 64 columns the filter's error about doubles a query's candidates there
	limit, lead := fromOrigin/(ratio*ratio), min(len(row), 16)
	wanted := 2 + max(1, len(sample)/len(row)/512)
	for i, distance := range distances {
		// A near row is about as far from its own origin. That, or else the first columns, rules out nearly all.
		if other := sample[i*len(row):][:len(row)]; math.Abs(distance-fromOrigin) < 3*fromOrigin/ratio && simd.SquaredDistance(other[:lead], row) < limit {
			if d := simd.SquaredDistance(other, row); d > 0 && d < limit {
				if wanted--; wanted == 0 {
					return !slices.ContainsFunc(row, func(v float64) bool { return !valid.Usable(v) })
				}
			}
		}
	}
	return false
}

// fitScale raises the scale, if need be, to keep a typical residual clear of fp16's subnormal numbers. It goes no further,
// so that rows far from their origins still fit.
func (s *Survey) fitScale(squaredDistances []float64, isFloat32 bool) {
	const leastExponent = -4
	if typical, ok := medianMagnitude(squaredDistances); ok {
		s.Scale = max(s.Scale, powerOfTwo(leastExponent-math.Ilogb(typical)/2, isFloat32))
	}
}
