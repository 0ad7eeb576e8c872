// Package covariance estimates the covariance matrix of the columns, and measures rows by the Gaussian that it describes, with the
// names, defaults and meanings of scikit-learn's sklearn.covariance. It computes in float64 whatever the input.
//
// [EmpiricalCovariance] suits many rows, and [LedoitWolf] rows that are few for their columns. A model's Mahalanobis says how
// unusual each row is.
package covariance

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/lazy"
)

// gaussian is what both models are: a location, a covariance matrix, and a factor of its inverse.
type gaussian struct {
	fitted
	location, covariance []float64
	samples              float64
	ulp                  float64 // the relative rounding of the training values; zero where the covariance owes its rank to shrinkage

	stored   whitening              // zero unless the fit found it, or the file had it
	deferred *lazy.Value[whitening] // nil if it is stored
}

func (g *gaussian) describeWith(assumeCentered, noPrecision *bool) estimator.Spec {
	return estimator.Spec{
		Task: estimator.DensityEstimation, Supports: estimator.OfRowSums,
		Params: param.List{{Name: "store_precision", Field: noPrecision, Inverted: true}, {Name: "assume_centered", Field: assumeCentered}},
		State: []estimator.Attribute{
			estimator.Vector("location", &g.location), estimator.Matrix("covariance", &g.covariance, &g.cols, &g.cols),
			estimator.Derived("precision", g.Precision), estimator.Derived("rank", g.Rank), estimator.Scalar("n_samples", &g.samples),
			estimator.Scalar("rounding", &g.ulp).Hidden(), estimator.Scalar("log_determinant", &g.stored.logDeterminant).Hidden(),
			estimator.Stored(modelfile.Bind("whitening", &g.stored.coef, &g.stored.outputs, new(g.cols))),
		},
		Restore: g.restore,
	}
}

// trainingRows is the rows of a fit, for passes after the first.
type trainingRows struct {
	estimator.Problem
	request centred.Request
	x       ops.Matrix
	weight  float64 // in scaled weights
}

// estimate finds the covariance by maximum likelihood, lets shrink change it unless that is nil, and factors it.
func (g *gaussian) estimate(ctx context.Context, p estimator.Problem, assumeCentered, noPrecision bool, shrink func(*trainingRows) (shrunk bool, _ error)) error {
	cols := float64(p.Cols)
	work := dispatch.Work{Scan: dispatch.Scan(p.Rows, p.Cols) / 4, Syncs: 3, TransferBytes: 8 * cols * cols}.Plus(dispatch.Gram(p.Rows, p.Cols, 0))
	if shrink != nil {
		work = work.Plus(normsWork(p.Shape, 0))
	}
	return estimator.Solve(ctx, p, backend.Matrix(), work, func(x ops.Matrix) error {
		p.Report("fitting", 0, 1)
		rows := &trainingRows{Problem: p, request: centred.Request{Rows: p.Rows, Weights: p.Weights, Uncentred: assumeCentered}, x: x}
		if err := g.measure(rows); err != nil {
			return err
		}
		if shrink != nil {
			shrunk, err := shrink(rows)
			if err != nil {
				return err
			}
			if shrunk {
				g.ulp, rows = 0, nil
			}
		}
		var err error
		if noPrecision {
			g.deferred = lazy.New[whitening]()
		} else if g.stored, err = g.factor(ctx, rows); err != nil {
			return err
		}
		p.Report("fitting", 1, 1)
		return ctx.Err()
	})
}

// measure sets the empirical mean and covariance.
func (g *gaussian) measure(rows *trainingRows) error {
	gram, err := centred.GramOf(rows.x, rows.request)
	if err = cmp.Or(err, gram.Underflow); err != nil {
		return err
	}
	rows.weight, g.samples, g.location, g.covariance = gram.Weight, rows.Weights.Unscale(gram.Weight), gram.Values(), gram.Products
	for i := range g.covariance {
		g.covariance[i] /= rows.weight
	}
	if g.ulp = float64Ulp; rows.Float32 {
		g.ulp = float32Ulp
	}
	if !valid.Finite(g.samples, g.trace()) {
		return valid.ErrOverflow
	}
	return nil
}

// The most that a unit in the last place may be, as a fraction of the value.
const float64Ulp, float32Ulp = 0x1p-52, 0x1p-23

func (g *gaussian) variance(col int) float64 { return g.covariance[col*(g.cols+1)] }

func (g *gaussian) trace() (sum float64) {
	for col := range g.cols {
		sum += g.variance(col)
	}
	return sum
}

// restore checks a state that was loaded or given. One with no factor is factored when that is first needed.
func (g *gaussian) restore() error {
	if g.cols == 0 {
		return data.ErrEmpty
	}
	err := cmp.Or(
		estimator.CheckVector("location", g.location, g.cols, estimator.Unbounded),
		estimator.CheckVector("covariance", g.covariance, g.cols*g.cols, estimator.Unbounded),
		estimator.CheckOptional("whitening", g.stored.coef, g.stored.outputs*g.cols, estimator.Unbounded),
	)
	switch {
	case err != nil:
		return err
	case g.samples < 0 || g.ulp < 0 || g.ulp >= 1 || g.stored.outputs > g.cols:
		return errors.New("n_samples, rounding or the rank is out of range")
	}
	if g.stored.coef == nil {
		g.deferred = lazy.New[whitening]()
	}
	return nil
}

// whitening returns the factor of the precision, which the first call finds if the fit did not.
func (g *gaussian) whitening(ctx context.Context) (*whitening, error) {
	switch {
	case g.deferred == nil:
		return &g.stored, nil
	case ctx == nil:
		return nil, valid.ErrNilContext
	}
	return g.deferred.Get(ctx, func() (_ *whitening, err error) {
		defer hostmemory.Guard().Recover(&err)
		found, err := g.factor(ctx, nil)
		return &found, err
	})
}

// Location returns the mean of the training rows, or zeros with AssumeCentered.
func (g *gaussian) Location() []float64 { return slices.Clone(g.location) }

// Covariance returns the estimated covariance matrix. Its divisor is NSamples, not one less.
func (g *gaussian) Covariance() *mat.Dense { return estimator.DenseCopy(g.covariance, g.cols) }

// NSamples returns the number of training rows, or the sum of their weights, over all ranks. It is 0 for a model that was
// fitted elsewhere.
func (g *gaussian) NSamples() float64 { return g.samples }

// Precision returns the inverse of the covariance, or its pseudo-inverse if Rank is less than the number of columns. Each call
// multiplies it out from its factor. It is empty if the host lacks the memory for that.
func (g *gaussian) Precision() *mat.Dense {
	precision := new(mat.Dense)
	if w, err := g.whitening(context.Background()); err == nil && g.cols > 0 {
		_ = hostmemory.Catch(func() error {
			values, err := linalg.Multiply(context.Background(), linalg.Transpose(w.coef, g.cols), w.coef, w.outputs)
			precision = mat.NewDense(g.cols, g.cols, values)
			return err
		})
	}
	return precision
}

// Rank returns the number of directions in which the training rows vary by more than rounding, or in which shrinkage makes up for that.
// It does not depend on the columns' units.
func (g *gaussian) Rank() int {
	w, err := g.whitening(context.Background())
	if err != nil {
		return 0
	}
	return w.rank()
}
