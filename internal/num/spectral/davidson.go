package spectral

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// MaxIterations is how many a solver makes before it returns the vectors as they are. Tests lower it.
var MaxIterations = 500

const (
	roundingResidual = 1e-13 // which counts as converged however small the gap, since float64 can show little less
	maxSteps         = 512   // of a preconditioner, whose condition number in float32 grows with their square
	stepsGrowth      = 1000  // of the first eigenvector over the last in the block, which sets the steps
)

// davidson is the block Davidson method with thick and locally optimal restarts (known as GD+k), for the
// greatest eigenvalues of a random-walk matrix P. Each iteration adds the residuals of a block of Ritz vectors to the basis.
//
// Where a product with P is cheap, the basis has three blocks, which makes this LOBPCG (Knyazev, 2001), and the residuals are
// preconditioned. Where it is costly they are not, and a longer basis makes this nearly block Lanczos.
type davidson struct {
	basis
	capacity     int                                        // of the basis, in blocks
	precondition func(to, from int, p ops.Polynomial) error // or nil

	values []float64   // the Ritz values of a block, greatest first
	norms  []float64   // of their residuals
	ritz   [][]float64 // the Ritz vectors, as combinations of the live ones
}

// WidthFor returns the width of a block. It has guard vectors beyond those wanted, which widen the gap that convergence depends on.
func WidthFor(wanted int) int { return (wanted + max(4, wanted/3) + 7) &^ 7 }

// restartBlocks returns how many blocks of a full basis a restart keeps.
func restartBlocks(capacity int) int { return (capacity + 1) / 2 }

// blocksFor returns how many blocks a solver uses.
func blocksFor(capacity int) int { return 2*capacity + restartBlocks(capacity) }

// solve iterates until the first count vectors, the locked among them, are within about this angle of the eigenvectors.
func (d *davidson) solve(count int, tolerance float64, report func(done, total int)) (iterations int, converged bool, err error) {
	for wanted := count - d.locked; wanted > 0; iterations++ {
		report(iterations, MaxIterations)
		if err := d.rayleighRitz(); err != nil {
			return 0, false, err
		}
		residuals, err := d.residuals()
		if err != nil {
			return 0, false, err
		}
		converged = d.hasConverged(wanted, tolerance)
		if converged || iterations == MaxIterations {
			d.release(residuals)
			return iterations, converged, nil
		}
		if grew, err := d.expand(residuals); err != nil || !grew {
			return iterations, false, err
		}
	}
	return 0, true, nil
}

// hasConverged tests the first Ritz vectors. By the theorem of Davis and Kahan, a vector's angle is at most its residual over the gap to the
// eigenvalues outside the block. Those are taken to lie below each Ritz value plus its residual.
func (d *davidson) hasConverged(wanted int, tolerance float64) bool {
	if len(d.values) < wanted {
		return false
	}
	outside := slices.Min(floats.AddTo(make([]float64, len(d.values)), d.values, d.norms))
	for j, norm := range d.norms[:wanted] {
		if !(norm <= max(tolerance*(d.values[j]-outside), roundingResidual)) {
			return false
		}
	}
	return true
}

// rayleighRitz finds the best block of vectors in the basis. It restarts a full one from the best few blocks and the step before.
func (d *davidson) rayleighRitz() error {
	size, full := len(d.live), len(d.vectors) == d.capacity
	block := min(d.width-d.locked, size)
	kept := block
	if full {
		kept = min((restartBlocks(d.capacity)-1)*d.width-d.locked, size)
	}
	values, vectors, err := linalg.Eigen(d.ctx, d.projected.RawMatrix().Data, size, kept)
	if err != nil {
		return err
	}
	if full {
		for _, before := range d.ritz[:min(len(d.ritz), size-kept)] {
			vectors = append(append(vectors, before...), make([]float64, size-len(before))...)
		}
		if err = linalg.Orthonormalize(d.ctx, vectors, size, kept); err == nil {
			err = d.restart(vectors)
		}
		if err != nil {
			return err
		}
		size = len(d.live)
		vectors = hostmemory.Make[float64](block * size)
		for j := range block {
			vectors[j*size+j] = 1
		}
	}
	d.values, d.ritz = values[:block], slices.Collect(slices.Chunk(vectors[:block*size], size))
	return nil
}

// residuals returns a new block of P x - θ x for each Ritz pair, and sets their norms.
func (d *davidson) residuals() (block int, err error) {
	ofImages := d.factors(d.ritz, 0)
	ofVectors := hostmemory.Clone(ofImages)
	for row := range slices.Chunk(ofVectors, d.width) {
		floats.Mul(row[:len(d.values)], d.values)
	}
	floats.Scale(-1, ofVectors)
	if block, err = d.combine(slices.Concat(d.vectors, d.images), hostmemory.Concat(ofVectors, ofImages)); err != nil {
		return 0, err
	}
	products, err := d.blocks.Products([]int{block}, block)
	if err != nil {
		return 0, err
	}
	d.norms = d.norms[:0]
	for j := range d.values {
		d.norms = append(d.norms, math.Sqrt(products[j*d.width+j]))
	}
	return block, nil
}

// expand takes over a block of residuals, and reports whether they gave the basis a new direction.
func (d *davidson) expand(residuals int) (grew bool, err error) {
	const leastCutoff = -0.5 // below which too little of the spectrum is left to damp
	if d.precondition == nil || slices.Min(d.values) < leastCutoff {
		return d.extend(residuals)
	}
	corrections := d.take()
	if err := d.precondition(corrections, residuals, chebyshevCorrection(d.values, d.width)); err != nil {
		return false, err
	}
	d.release(residuals)
	return d.extend(corrections)
}

// chebyshevCorrection returns the divided difference (T(P) - T(θ)) / (P - θ) for each Ritz value θ, where T is a Chebyshev polynomial
// that is small from -1 up to the least of them. Applied to the residual of x, that gives T(P) x less a multiple of x. So this is a
// Chebyshev filter whose rounding errors shrink with the residual, and float32 is enough, as in iterative refinement.
func chebyshevCorrection(values []float64, width int) ops.Polynomial {
	cutoff := min(slices.Min(values), 1)
	steps := int(min(math.Ceil(math.Acosh(stepsGrowth)/math.Acosh((3-cutoff)/(1+cutoff))), maxSteps))
	// A little lower, T(θ) is at least 1.5. The preconditioner is then positive definite even where all the values are equal.
	cutoff -= (1 + cutoff) / float64(4*steps*steps)
	centre, gain := (cutoff-1)/2, 2/(cutoff+1)
	p := ops.Polynomial{Scale: 2 * gain, Shift: float32(-2 * gain * centre), Drives: make([]float32, steps*width)}
	for j, value := range values {
		t := gain * (value - centre)
		p.Drives[j] = float32(gain)
		for step, before, now := 1, 1.0, t; step < steps; step, before, now = step+1, now, 2*t*now-before {
			p.Drives[step*width+j] = float32(2 * gain * now)
		}
	}
	return p
}
