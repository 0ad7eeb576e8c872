package decomposition

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/lazy"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// scatter is the sum of w (x - mean)(x - mean)' over the rows so far. Models share its memory, and never change it.
//
// A new matrix for each small batch would cost far more than the batch. So their vectors wait, until there are as many as columns.
type scatter struct {
	summed  []float64 // columns x columns, or nil for zeros
	waiting *vectorList
}

// vectorList is a linked list of batches of vectors, the latest first, whose outer products are still to be added.
type vectorList struct {
	values  []float64
	total   int // values, with those of the earlier batches
	earlier *vectorList
}

func (l *vectorList) len() int {
	if l == nil {
		return 0
	}
	return l.total
}

// stacked returns the vectors in order, and then any zeros that it takes to make least values.
func (l *vectorList) stacked(least int) []float64 {
	all := hostmemory.Make[float64](max(l.len(), least))
	for ; l != nil; l = l.earlier {
		copy(all[l.earlier.len():], l.values)
	}
	return all
}

func (s scatter) isKept() bool { return s.summed != nil || s.waiting != nil }

// arrays ties a model's scatter to its file.
func (s *scatter) arrays(cols int) []modelfile.Array {
	return []modelfile.Array{
		modelfile.Bind("scatter", &s.summed, new(cols), new(cols)),
		modelfile.Convert("scatter_rows", 2, func() ([]float64, []int) {
			return s.waiting.stacked(0), []int{s.waiting.len() / cols, cols}
		}, func(values []float64, _ []int) error {
			s.waiting = &vectorList{values: values, total: len(values)}
			return nil
		}),
	}
}

func (s scatter) check(cols int) error {
	if cols == 0 || s.waiting.len()%cols != 0 || s.waiting.len() >= cols*cols {
		return errors.New("scatter_rows must have the model's columns, and fewer rows than that")
	}
	return cmp.Or(
		estimator.CheckOptional("scatter", s.summed, cols*cols, estimator.Unbounded),
		estimator.CheckVector("scatter_rows", s.waiting.stacked(0), s.waiting.len(), estimator.Unbounded),
	)
}

// plusProducts adds a matrix in scaled weights, whose memory it takes, and the outer product of a vector unless that is nil.
func (s scatter) plusProducts(products []float64, weights *ops.Weights, vector []float64) scatter {
	cols := int(math.Sqrt(float64(len(products))))
	_ = parallel.Blocks(context.Background(), parallel.Workers(), cols, 1+(1<<16)/cols, func(_, start, end int) {
		for i := start; i < end; i++ {
			row := products[i*cols:][:cols]
			if weights != nil {
				floats.Scale(weights.Unscale(1), row)
			}
			if s.summed != nil {
				floats.Add(row, s.summed[i*cols:][:cols])
			}
			if vector != nil {
				simd.AddScaled(row, vector[i], vector)
			}
		}
	})
	return scatter{products, s.waiting}
}

// plusRows adds the outer products of vectors, whose memory it takes.
func (s scatter) plusRows(ctx context.Context, vectors []float64, cols int) (scatter, error) {
	if s.waiting = (&vectorList{vectors, s.waiting.len() + len(vectors), s.waiting}); s.waiting.len() < cols*cols {
		return s, nil
	}
	summed, err := s.matrix(ctx, cols)
	return scatter{summed: summed}, err
}

// matrix returns the whole sum, which the caller must not change.
func (s scatter) matrix(ctx context.Context, cols int) ([]float64, error) {
	if s.waiting == nil {
		return s.summed, nil
	}
	vectors, err := backend.MatrixOnHost(ctx, matrix.HostOf(s.waiting.len()/cols, cols, cols, s.waiting.stacked(0)))
	if err != nil {
		return nil, err
	}
	grams, err := vectors.Gram(ops.GramRequest{})
	if err != nil {
		return nil, err
	}
	return s.plusProducts(grams[0].Products, nil, nil).summed, nil
}

// deferAxes completes a model whose components are left to the first call that needs them.
func (m *IncrementalPCAModel) deferAxes() {
	h, whiten, cols := m.history, m.settings.Whiten, m.cols
	count := cmp.Or(m.settings.NComponents, min(h.rows, cols))
	m.mean, m.count = h.seen.Mean, count
	m.deferred = &deferredAxes{lazy.New[projection](), func(ctx context.Context) (_ *projection, err error) {
		defer hostmemory.Guard().Recover(&err)
		solved := &projection{fitted: fitted{cols: cols}}
		return solved, h.findAxes(ctx, solved, count, whiten)
	}}
}

// findAxes decomposes the scatter on the CPU, and gives its leading axes to a projection.
func (h history) findAxes(ctx context.Context, to *projection, count int, whiten bool) error {
	s := h.solver(count)
	if h.scatter.summed == nil { // fewer rows than columns make a smaller problem
		stacked := h.scatter.waiting.stacked(count * s.Cols)
		onHost := matrix.HostOf(len(stacked)/s.Cols, s.Cols, s.Cols, stacked)
		rows, err := backend.MatrixOnHost(ctx, onHost)
		if err != nil {
			return err
		}
		axes, err := singularAxes(ctx, rows, onHost.Shape, count)
		if err != nil {
			return err
		}
		return to.setAxesOfSums(s, axes, s.leftOut(axes), whiten)
	}
	products, err := h.scatter.matrix(ctx, s.Cols)
	if err != nil {
		return err
	}
	values, vectors, err := linalg.Eigen(ctx, products, s.Cols, count)
	if err != nil {
		return err
	}
	// With no rows to read again, an eigenvalue is only as accurate as the sums of the columns that make up its axis.
	roundOff, axes := float64(32+s.Cols)*0x1p-50, make([]axis, count)
	for i, vector := range slices.Collect(slices.Chunk(vectors, s.Cols)) {
		var ofColumns float64
		for col, v := range vector {
			ofColumns += v * v * s.columnSquares[col]
		}
		if axes[i].vector = vector; values[i] > roundOff*ofColumns {
			axes[i].eigenvalue, axes[i].scatter = values[i], values[i]
		}
	}
	return to.setAxesOfSums(s, s.canonicalize(axes), max(sum(values[count:]), 0), whiten)
}

// singularAxes returns the leading axes of vectors that are centred already.
func singularAxes(ctx context.Context, vectors ops.Matrix, shape matrix.Shape, count int) ([]axis, error) {
	s := &solver{Problem: estimator.Problem{Shape: shape}, ctx: ctx, x: vectors, count: count}
	axes, _, err := s.decompose()
	for i := range axes {
		axes[i].scatter = axes[i].eigenvalue
	}
	return axes, err
}

// leftOut returns the sum of squares that is not along the axes, or zero if that is only round-off.
func (s *solver) leftOut(axes []axis) float64 {
	total := sum(s.columnSquares)
	rest := total
	for _, a := range axes {
		rest -= a.eigenvalue
	}
	if rest < 1e-13*total {
		return 0
	}
	return rest
}

// setAxesOfSums is setPrincipalAxes for a solver that has no rows to sample. It zeroes every eigenvalue that the input's rounding could give.
func (m *projection) setAxesOfSums(s *solver, axes []axis, rest float64, whiten bool) error {
	rounding := s.columnRounding()
	s.eachAxis(len(axes), func(i int) {
		if axes[i].eigenvalue <= s.roundingAlong(axes[i].vector, rounding) {
			axes[i].eigenvalue, axes[i].scatter = 0, 0
		}
	})
	sortAxes(axes)
	return m.setPrincipalAxes(s, axes, rest, whiten)
}
