package kernelsum

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// TreeCost is how many references brute force takes in the time that a kd-tree's search takes one that matters.
const TreeCost = 3

// Density is the packed references of a kernel density estimate, with a kd-tree if few of them matter to a query. It is safe for
// concurrent use.
type Density struct {
	plan       ops.DensityPlan
	rate, edge float64
	packed     *Packed // in the order of the tree, as plan.Weights is
	tree       *kdtree.Tree
}

// NewDensity copies the references that were planned for.
func NewDensity(ctx context.Context, plan ops.DensityPlan, rows matrix.Host) (d *Density, err error) {
	d = &Density{plan: plan, rate: plan.Rate(), edge: plan.Edge()}
	if plan.Near*TreeCost < 1 {
		if d.tree, err = kdtree.Build(ctx, rows, plan.Metric); err != nil {
			return nil, err
		}
	}
	var order []int32
	if d.tree != nil {
		order, d.plan.Weights = d.tree.Rows[:rows.Rows], hostmemory.Clone(plan.Weights)
		for place, row := range order {
			d.plan.Weights[place] = plan.Weights[row]
		}
	}
	if d.packed, err = Pack(ctx, plan.KernelPlan, matrix.OnHost(rows), order); err != nil {
		return nil, err
	}
	return d, nil
}

// OpenDensity returns the operation on dense queries that are in use, for the duration of ctx.
func OpenDensity(ctx context.Context, t *matrix.Storage, references *Density) (ops.KernelDensity, error) {
	x, err := checkedOnHost(ctx, t)
	return kernelDensity{ctx, references, x}, err
}

type kernelDensity struct {
	ctx context.Context
	*Density
	x *listed
}

func (k kernelDensity) LogSums() ([]float64, error) {
	out, workers := hugepage.Unzeroed[float64](k.x.Rows), parallel.Workers()
	step := min(k.packed.blockRows(len(out), workers), parallel.CeilDiv(len(out), workers))
	return out, inTasks(k.ctx, workers, parallel.CeilDiv(len(out), step), func(s *scratch, block int) {
		start, end := block*step, min((block+1)*step, len(out))
		if k.tree == nil {
			k.packed.load(s, k.x, start, end)
			k.scan(k.ctx, s, out[start:end])
			return
		}
		for row := start; row < end; row++ {
			k.packed.load(s, k.x, row, row+1)
			ops.Prepare(s.search.point(), &k.x.host, row, k.plan.Metric)
			out[row] = k.search(s)
		}
	})
}

// LogSumOfRow is KernelDensity.LogSums for one usable query, on the calling goroutine and with no allocation.
func LogSumOfRow[T matrix.Float](d *Density, x []T) float64 {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	if loadRow(d.packed, s, x); d.tree != nil {
		ops.PrepareRow(s.search.point(), x, d.plan.Metric)
		return d.search(s)
	}
	var out [1]float64
	d.scan(context.Background(), s, out[:])
	return out[0]
}

// scan measures every reference from the loaded queries.
func (d *Density) scan(ctx context.Context, s *scratch, out []float64) {
	const span = 4 * tile
	s.emptySums()
	for first := 0; first < d.packed.count && (first%(64*span) > 0 || ctx.Err() == nil); first += span {
		d.add(s, first, min(first+span, d.packed.count))
	}
	for i := range out {
		out[i] = s.sums[i].Log()
	}
}

func (s *scratch) emptySums() {
	s.sums = s.sums[:0]
	for range s.queries.Rows {
		s.sums = append(s.sums, simd.EmptySum())
	}
}

// add adds some references to the sums of the loaded queries. Its twin is in kernels/kernelsum/density.cu.
func (d *Density) add(s *scratch, first, end int) {
	block, shape, metric := d.packed.keys(s, first, end), d.plan.Shape, d.plan.Metric
	for i := range block.Rows {
		keys, sum := block.Row(i), &s.sums[i]
		switch {
		case shape.IsCompact():
			d.addCompact(s, i, keys, first)
			continue
		case shape == ops.ExponentialShape && metric == ops.Euclidean:
			simd.Sqrt(keys)
		case shape == ops.GaussianShape && metric == ops.Manhattan:
			floats.Mul(keys, keys)
		}
		least := simd.Exponents(keys, d.rate, d.plan.Weights[first:])
		if sum.Admit(least); least-sum.Level < simd.BinnedRange {
			sum.AddPowers(keys)
		}
	}
}

// addCompact works from the distance to the edge, so that a term near it keeps its digits.
func (d *Density) addCompact(s *scratch, query int, keys []float64, first int) {
	shape, h, margin := d.plan.Shape, d.plan.Bandwidth, float64(d.edge*ops.EdgeMargin)
	// Listing the near ones first spares a branch that could not be predicted.
	s.steps = hostmemory.Resize(s.steps, len(keys))
	near, count, limit := s.steps, 0, d.edge+margin
	for j, key := range keys {
		if near[count] = j; key <= limit {
			count++
		}
	}
	for _, j := range near[:count] {
		key, term := keys[j], 1.0
		if key >= d.edge-margin {
			s.spare = hostmemory.Resize(s.spare, d.packed.cols)
			d.packed.panels.Get(s.spare, first+j)
			if key = d.plan.Key(s.queries.Row(query), s.spare); key > d.edge {
				continue
			}
		}
		if shape != ops.TophatShape {
			term = float64((h - d.plan.Metric.Distance(key)) * d.rate)
		}
		switch shape {
		case ops.EpanechnikovShape:
			term *= 2 - term
		case ops.CosineShape:
			term = quarterSine(term)
		}
		s.sums[query].Add(term * d.plan.Weights[first+j])
	}
}

// quarterSine is sin(π x/2) for x from 0 to 1, by its Taylor series.
func quarterSine(x float64) float64 {
	angle, sum := math.Pi/2*x, 0.0
	for _, c := range &sineSeries {
		sum = math.FMA(sum, angle*angle, c)
	}
	return angle * sum
}

var sineSeries = [...]float64{
	1. / 51090942171709440000, -1. / 121645100408832000, 1. / 355687428096000, -1. / 1307674368000, 1. / 6227020800, -1. / 39916800,
	1. / 362880, -1. / 5040, 1. / 120, -1. / 6, 1,
}
