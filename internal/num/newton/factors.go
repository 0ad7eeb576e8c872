package newton

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Factors solves with block-diagonal matrices. Blocks that share a matrix and have similar scales share a Cholesky
// factor, which is kept for as long as each call uses it.
type Factors struct {
	L2 []float64 // what is added to the diagonal of each block
	// Margin, if not zero, is for blocks that share one matrix: factors are also made and kept for scales this many times
	// less than theirs. Idle cores make those at the same time, where later each would hold up a step.
	Margin float64
	// Before and After, unless they are nil, change each block's part of a vector on either side of its solve, while it is in the cache.
	Before, After func(block int, v []float64)

	kept    []*factor
	scratch [][]float64 // for each worker
}

// batch is some blocks that one factor solves at once.
type batch struct {
	*factor
	blocks []int
}

// Solve replaces v by the solution for the blocks, each times gamma, plus L2.
func (s *Factors) Solve(ctx context.Context, blocks []Block, gamma float64, v []float64) error {
	const serialWork = 1 << 19
	size, workers := blocks[0].Size, parallel.Workers()
	if len(blocks)*len(blocks[0].Values) < serialWork {
		workers = 1
	}
	batches, fresh := s.assign(blocks, gamma)
	errs := make([]error, len(fresh))
	err := parallel.Blocks(ctx, workers, len(fresh), 1, func(_, i, _ int) { errs[i] = fresh[i].factorize(ctx, damping) })
	if err = cmp.Or(err, cmp.Or(errs...)); err != nil {
		return err
	}
	s.scratch = append(s.scratch, make([][]float64, max(0, workers-len(s.scratch)))...)
	return parallel.Blocks(ctx, workers, len(batches), 1, func(worker, i, _ int) {
		b := batches[i]
		if b.factor == nil {
			b.factor = planFactor(blocks[b.blocks[0]].times(gamma), s.L2, holdNone)
			_ = b.factorize(ctx, damping) // a diagonal cannot fail
		}
		packed := s.scratch[worker][:0]
		for _, k := range b.blocks {
			if s.Before != nil {
				s.Before(k, v[k*size:][:size])
			}
			packed = b.pack(packed, v[k*size:][:size])
		}
		s.scratch[worker] = packed
		b.solvePacked(packed)
		for j, k := range b.blocks {
			b.unpack(v[k*size:][:size], packed[j*len(b.free):], gamma*blocks[k].Scale)
			if s.After != nil {
				s.After(k, v[k*size:][:size])
			}
		}
	})
}

// assign gives each block a factor, except for diagonal ones, and returns those that are still to be computed.
func (s *Factors) assign(blocks []Block, gamma float64) (batches []batch, fresh []*factor) {
	// Batches are wide enough for GEMM, and many enough for the cores.
	width := min(parallel.RoundUp(parallel.CeilDiv(len(blocks), 16), simd.Pad), 3*simd.Pad)
	known, open, least := slices.Clone(s.kept), map[*factor]int{}, math.Inf(1)
	factorFor := func(b Block) *factor {
		at := slices.IndexFunc(known, func(f *factor) bool { return f.canReplace(b) })
		if at < 0 {
			at, fresh = len(known), append(fresh, planFactor(b, s.L2, holdNone))
			known = append(known, fresh[len(fresh)-1])
		}
		return known[at]
	}
	for k, b := range blocks {
		if b.isDiagonal() {
			batches = append(batches, batch{nil, []int{k}})
			continue
		}
		f := factorFor(b.times(gamma))
		last, used := open[f]
		if !used || len(batches[last].blocks) == width {
			last, open[f], batches = len(batches), len(batches), append(batches, batch{factor: f})
		}
		batches[last].blocks, least = append(batches[last].blocks, k), min(least, gamma*b.Scale)
	}
	for ratio := 2.0; ratio <= s.Margin && len(fresh) > 0; ratio *= 2 {
		factorFor(Block{blocks[0].Matrix, least / ratio})
	}
	s.kept = slices.DeleteFunc(known, func(f *factor) bool {
		_, used := open[f]
		near := f.Scale*4*s.Margin >= least && f.Scale <= least*s.Margin*s.Margin
		if !used && !near && f.cholesky != nil {
			f.cholesky.Release()
		}
		return !used && !near
	})
	return batches, fresh
}

// damping is the fraction of its diagonal that is added to a matrix, in case it is singular.
const damping = 1e-13

// factor is the Cholesky factorisation of a block plus the L2 penalty, over the free variables.
type factor struct {
	Block
	l2         []float64
	free       []int
	units      []float64 // the Jacobi scaling, which gives the sum a unit diagonal
	cholesky   *linalg.Cholesky
	reuseRatio float64 // it may be reused for a block whose Scale is within this ratio of its own
	// A solution falls as this power of Scale: 1 with no penalty, and less where the penalty holds some directions.
	exponent float64
}

func holdNone(int) bool { return false }

// planFactor leaves out the variables whose diagonal is zero, and those that are held.
func planFactor(b Block, l2 []float64, held func(i int) bool) *factor {
	f, penaltyShare := &factor{Block: b, l2: l2, reuseRatio: 16, exponent: 1}, 0.0
	for i := range b.Size {
		if sum := b.Scale*b.Diagonal(i) + l2[i]; sum > 1e-300 && !held(i) {
			f.free, f.units = append(f.free, i), append(f.units, 1/math.Sqrt(sum))
			if b.Diagonal(i) > 0 {
				penaltyShare += l2[i] / sum
			}
		}
	}
	if n := float64(len(f.free)); penaltyShare > 0.01*n {
		f.reuseRatio, f.exponent = 2, max(0.5, 1-penaltyShare/n)
	}
	return f
}

var scaledMemory = sync.Pool{New: func() any { return new([]float64) }}

// factorize damps by the fraction added, and raises that until the factorisation succeeds.
func (f *factor) factorize(ctx context.Context, added float64) error {
	n := len(f.free)
	if f.isDiagonal() || n == 0 {
		floats.Scale(1/math.Sqrt(1+added), f.units)
		return nil
	}
	memory := scaledMemory.Get().(*[]float64)
	defer scaledMemory.Put(memory)
	if len(*memory) < n*n {
		*memory = hugepage.Make[float64](n * n)
	}
	scaled := (*memory)[:n*n]
	for i, row := range f.free {
		from, to, unit := f.Values[row*f.Size:], scaled[i*n:], f.Scale*f.units[i]
		for j, col := range f.free {
			to[j] = from[col] * f.units[j] * unit
		}
	}
	for ; ; added *= 100 {
		for i := range n {
			scaled[i*(n+1)] = 1 + added
		}
		var err error
		if f.cholesky, err = linalg.NewCholesky(ctx, scaled, n); !errors.Is(err, linalg.ErrNotPositive) || added > float64(n) {
			return err
		}
	}
}

// canReplace reports whether the factor is near enough, once scaled, to that of b.
func (f *factor) canReplace(b Block) bool {
	return f.Matrix == b.Matrix && b.Scale <= f.Scale*f.reuseRatio && f.Scale <= b.Scale*f.reuseRatio
}

// solve replaces v by the solution for the factor's own block.
func (f *factor) solve(v []float64) {
	packed := f.pack(make([]float64, 0, len(f.free)), v)
	f.solvePacked(packed)
	f.unpack(v, packed, f.Scale)
}

// pack appends the free variables of a right-hand side.
func (f *factor) pack(packed, v []float64) []float64 {
	for i, at := range f.free {
		packed = append(packed, v[at]*f.units[i])
	}
	return packed
}

func (f *factor) solvePacked(packed []float64) {
	if f.cholesky != nil {
		f.cholesky.Solve(packed)
	}
}

// unpack writes the solution for a block of the given scale.
func (f *factor) unpack(v, packed []float64, scale float64) {
	clear(v)
	penalized := math.Pow(f.Scale/scale, f.exponent)
	for i, at := range f.free {
		ratio := penalized
		if f.l2[at] == 0 {
			ratio = f.Scale / scale
		}
		v[at] = packed[i] * f.units[i] * ratio
	}
}
