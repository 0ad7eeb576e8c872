package svm

import (
	"context"
	"encoding/json"
	"math"
	"slices"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/columns"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/svm/internal/smo"
)

// machineSettings points at the settings that SVC and SVR share.
type machineSettings struct {
	estimator.KernelSettings
	c, tol, cacheSize *float64
	maxIter           *int
	noShrinking       *bool
}

// params returns the shared parameters, and then those given.
func (s machineSettings) params(own ...param.Param) param.List {
	list := append(param.List{{Name: "C", Field: s.c, Default: 1, Range: param.Positive}}, s.Params(data.RBFKernel, data.GammaScale, 0)...)
	return append(append(list,
		param.Param{Name: "tol", Field: s.tol, Default: 1e-3, Range: param.Positive},
		param.Param{Name: "max_iter", Field: s.maxIter, Range: param.NotNegative, Also: []param.Spelling{{JSON: json.Number("-1")}}},
		param.Param{Name: "shrinking", Field: s.noShrinking, Inverted: true},
		param.Param{Name: "cache_size", Field: s.cacheSize, Default: 200, Range: param.Positive},
	), own...)
}

// machineFit is a fit of SVC or SVR.
type machineFit struct {
	estimator.Problem
	machineSettings
	given *matrix.Storage // the rows, on the host
	rows  *matrix.Storage // the same, but if they are sparse without their empty columns
	plan  ops.KernelPlan
}

// begin checks the rows, and chooses the kernel for them.
func (m *machines) begin(ctx context.Context, p estimator.Problem, s machineSettings) (f machineFit, err error) {
	f = machineFit{Problem: p, machineSettings: s}
	if f.given, err = matrix.Of(p.Input.Own).ToHost(ctx); err != nil {
		return f, err
	}
	if m.gamma, err = s.FitGamma(ctx, f.given); err != nil {
		return f, err
	}
	if f.rows = f.given; p.Sparse {
		if f.rows, err = columns.Used(ctx, p.Input); err != nil {
			return f, err
		}
	}
	if f.plan, err = ops.PlanKernel(ctx, s.Function(m.gamma), f.rows); err == nil && f.plan.Kind == ops.LinearKernel {
		f.plan.Origin = centreOf(f.rows) // which changes only the intercept, and keeps an offset from swamping the products
	}
	return f, err
}

// bound returns the greatest magnitude of a row's dual coefficient.
func (f machineFit) bound(row int, classWeight float64) float64 {
	bound := *f.c * classWeight
	if f.Weights != nil && bound > 0 {
		bound = min(bound, math.MaxFloat64) * f.Weights.Values[row]
	}
	return min(bound, math.MaxFloat64)
}

// solve fits a machine for each of the sizes, which bound its rows. problem is called from several goroutines, and again
// if the fit starts over.
func (f machineFit) solve(ctx context.Context, sizes []int, problem func(machine int) smo.Problem) ([]smo.Solution, error) {
	norms, err := f.norms(ctx)
	if err != nil {
		return nil, err
	}
	settings := smo.Settings{Tol: *f.tol, MaxIter: *f.maxIter, Shrinking: !*f.noShrinking, Norms: norms}
	solutions := hostmemory.Make[smo.Solution](len(sizes))
	op, work := backend.SMO(f.plan, f.rows, *f.cacheSize*(1<<20)), backend.SMOWork(f.plan, f.rows.Shape(), sizes)
	return solutions, estimator.Solve(ctx, f.Problem, op, work, func(b ops.SMO) error {
		var finished atomic.Int64
		report := func() { f.Report("solving", int(finished.Load()), len(sizes)) }
		defer report()
		return b.Run(sizes, func(machine int) ops.SMOSolver {
			return settings.Solver(problem(machine), func(s smo.Solution) {
				solutions[machine] = s
				finished.Add(1)
			})
		}, report)
	})
}

// norms returns smo.Settings.Norms. The other kernels are never above one.
func (f machineFit) norms(ctx context.Context) ([]float64, error) {
	if f.plan.Kind != ops.LinearKernel && f.plan.Kind != ops.PolynomialKernel {
		return nil, nil
	}
	norms, squared := hostmemory.Make[float64](f.Rows), ops.SquaredDistances(f.rows, ops.OrZeros(f.plan.Origin, f.rows.Shape().Cols))
	err := parallel.Each(ctx, f.Rows, func(row int) {
		own := squared(row) // the kernel's value for the row and itself, or a bound on that
		if k := f.plan.Kernel; k.Kind == ops.PolynomialKernel {
			own = math.Pow(math.FMA(k.Gamma, own, math.Abs(k.Coef0)), float64(k.Degree))
		}
		norms[row] = math.Sqrt(own)
	})
	if greatest := slices.Max(norms); err == nil && !valid.Finite(4*greatest*greatest) {
		err = valid.ErrOverflow
	}
	return norms, err
}

// keep completes the model from its machines' solutions. groups lists the rows of each group in increasing order, and coefRow gives the
// row of DualCoef for a training row in a machine.
func (m *machines) keep(ctx context.Context, f machineFit, solutions []smo.Solution, groups [][]int32, coefRow func(machine int, row int32) int) (err error) {
	columnOf := hostmemory.Make[int32](f.Rows) // of DualCoef; at first only a mark
	m.converged = true
	for _, s := range solutions {
		for _, row := range s.Support {
			columnOf[row] = 1
		}
		m.intercept, m.nIter, m.converged = append(m.intercept, s.Intercept), append(m.nIter, s.Steps), m.converged && s.Converged
	}
	m.nSupport = make([]int, len(groups))
	for group, rows := range groups {
		for _, row := range rows {
			if columnOf[row] != 0 {
				columnOf[row], m.support = int32(len(m.support)), append(m.support, int(row))
				m.nSupport[group]++
			}
		}
	}
	if len(m.support) > 0 {
		m.dualCoef = hostmemory.Make[float64](m.coefRows() * len(m.support))
		vectors, err := backend.Take(ctx, matrix.Wrap[data.Matrix](f.given), m.support)
		if err != nil {
			return err
		}
		m.vectors = matrix.Of(vectors)
	}
	for machine, s := range solutions {
		for i, row := range s.Support {
			m.dualCoef[coefRow(machine, row)*len(m.support)+int(columnOf[row])] = s.Coef[i]
		}
	}
	if err = m.prepare(ctx, f.plan.Kernel); err == nil && f.plan.Kind == ops.LinearKernel && f.plan.Origin != nil {
		for machine := range m.intercept {
			m.intercept[machine] -= simd.Dot(f.plan.Origin, nil, m.affine.Coef[machine*m.cols:])
		}
	}
	if err == nil && !valid.Finite(m.intercept...) {
		err = valid.ErrOverflow
	}
	return err
}

// newDual returns a problem over the rows, for the caller to give its targets and bounds.
func newDual(rows []int32, epsilon float64) ops.Dual {
	n := len(rows)
	return ops.Dual{Rows: rows, Residual: hostmemory.Make[float64](n), Lower: hostmemory.Make[float64](n), Upper: hostmemory.Make[float64](n), Epsilon: epsilon}
}
