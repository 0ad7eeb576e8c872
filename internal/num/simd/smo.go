package simd

import "math"

//go:generate go run -C ../../../tools ./asmgen -group smo -out ../internal/num/simd/smo_amd64.s -stubs ../internal/num/simd/smo_stubs_amd64.go -pkg simd

// WorkingSet is the variables that the steps of SMO choose among, and its methods are a step's two passes over them. Their number is a
// positive multiple of eight, up to MaxWorkingSet.
//
// Each pass finds the greatest of some keys, whose low bits are replaced by the variable's index, so that one maximum gives both.
// kernels/smo/steps.cu forms the same keys.
type WorkingSet struct {
	Residual []float64
	Up, Down []float64 // what to add to a residual for its rate in each direction
	Diagonal []float64 // of the kernel matrix
	Image    []float64 // the kernel matrix times the last direction
}

const (
	// MaxWorkingSet is the number of indices that fit in a key.
	MaxWorkingSet = 512
	// LeastCurvature stands in for one that is not positive, and makes the step run to a bound.
	LeastCurvature = 0x1p-500
)

// Advance sets Image to momentum times itself plus rising less falling, which are rows of the kernel matrix, and subtracts
// step times that from Residual. It returns the variable with the greatest rate up.
func (w *WorkingSet) Advance(rising, falling []float64, momentum, step float64) int {
	n := len(w.Residual)
	up, image, rising, falling := w.Up[:n], w.Image[:n], rising[:n], falling[:n]
	if useAVX2 {
		return int(advanceAVX2(&w.Residual[0], &up[0], &image[0], &rising[0], &falling[0], n, momentum, step) % MaxWorkingSet)
	}
	return w.advanceGo(rising, falling, momentum, step)
}

func (w *WorkingSet) advanceGo(rising, falling []float64, momentum, step float64) int {
	best := math.Inf(-1)
	for k := range w.Residual {
		w.Image[k] = math.FMA(momentum, w.Image[k], rising[k]-falling[k])
		w.Residual[k] = math.FMA(-step, w.Image[k], w.Residual[k])
		if key := math.Float64frombits(math.Float64bits(w.Residual[k]+w.Up[k])&^(MaxWorkingSet-1) | uint64(k)); key > best {
			best = key
		}
	}
	return int(math.Float64bits(best) % MaxWorkingSet)
}

// Curvature is the objective's second derivative along a pair of variables, given their kernel value.
func (w *WorkingSet) Curvature(i, j int, value float64) float64 {
	if curvature := math.FMA(-2, value, w.Diagonal[i]+w.Diagonal[j]); curvature > LeastCurvature {
		return curvature
	}
	return LeastCurvature
}

// Partner is second-order selection (Fan, Chen and Lin, 2005): it returns the variable to fall as i rises, given i's row of the kernel
// matrix. Among those whose violation, or difference of rates, is above least, it has about the greatest violation squared over curvature.
// The bits of a float64 are nearly its logarithm, which spares the division. gap is the greatest violation, or zero.
func (w *WorkingSet) Partner(i int, row []float64, least float64) (j int, gap float64) {
	n := len(w.Residual)
	down, diagonal, row := w.Down[:n], w.Diagonal[:n], row[:n]
	if useAVX2 {
		key, gap := partnerAVX2(&w.Residual[0], &down[0], &diagonal[0], &row[0], n, w.Residual[i]+w.Up[i], diagonal[i], least)
		return int(key >> 32 % MaxWorkingSet), gap
	}
	return w.partnerGo(i, row, least)
}

func (w *WorkingSet) partnerGo(i int, row []float64, least float64) (j int, gap float64) {
	high := func(v float64) uint32 { return uint32(math.Float64bits(v) >> 32) }
	rate, best := w.Residual[i]+w.Up[i], uint32(0)
	for k, residual := range w.Residual {
		violation := rate - (residual + w.Down[k])
		if violation > least {
			gain := high(violation)>>1 - high(w.Curvature(i, k, row[k]))>>2 + 1<<29
			best = max(best, gain&^(MaxWorkingSet-1)|uint32(k))
		}
		if violation > gap {
			gap = violation
		}
	}
	return int(best % MaxWorkingSet), gap
}
