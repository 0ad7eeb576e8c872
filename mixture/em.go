package mixture

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// em is the expectation-maximisation algorithm (Dempster, Laird and Rubin, 1977) on the rows of one fit.
type em struct {
	*GaussianMixture
	ctx        context.Context
	rows       ops.Mixture
	cols       int
	rowWeights *ops.Weights
	report     func(stage string, done, total int)
	lastSums   []float64 // for the next to overwrite

	// For tied covariances: the moments of all the rows as one component, once they are known, and whether they proved too coarse.
	overall     *moments
	sumProducts bool
}

// run is the outcome of one start.
type run struct {
	parameters
	lowerBounds []float64 // the mean log-likelihood before each iteration
	converged   bool
}

func (r run) lowerBound() float64 {
	if len(r.lowerBounds) == 0 {
		return math.Inf(-1)
	}
	return r.lowerBounds[len(r.lowerBounds)-1]
}

// run overwrites its large arrays in each iteration, since faulting in new ones can take as long as a GPU's pass.
func (e *em) run(from start) (r run, err error) {
	r.parameters, err = e.firstParameters(from)
	for gaussians := new(ops.Gaussians); err == nil && !r.converged && len(r.lowerBounds) < *e.MaxIter; {
		var likelihood float64
		gaussians = r.forPasses(gaussians.Factors)
		if likelihood, err = e.step(&r.parameters, ops.MomentRequest{Gaussians: gaussians, Centers: r.means}); err == nil {
			r.converged, r.lowerBounds = math.Abs(likelihood-r.lowerBound()) < *e.Tol, append(r.lowerBounds, likelihood)
			err = e.factor(&r.parameters)
			e.report("iterating", len(r.lowerBounds), *e.MaxIter)
		}
	}
	return r, err
}

// step shares the rows among the components as the request says, and sets the parameters that fit those shares best, but for
// their factors. It returns the rows' mean log-likelihood under the request's Gaussians.
func (e *em) step(p *parameters, request ops.MomentRequest) (likelihood float64, err error) {
	request.Components, request.Full, request.Spare = e.NComponents, e.CovarianceType == Full || e.sumProducts, e.lastSums
	m, err := e.moments(request)
	if err != nil {
		return 0, err
	}
	e.lastSums, p.weights, p.means = m.sums.Values, m.weights(), m.means()
	if e.CovarianceType == Tied && !e.sumProducts {
		if p.covariances, err = e.tiedByDifference(m, p.covariances); err == nil && p.covariances == nil {
			e.sumProducts = true
			return e.step(p, request)
		}
	} else {
		p.covariances, err = m.covariances(e.ctx, e.CovarianceType, p.covariances)
	}
	if err == nil {
		e.regularize(p.covariances)
	}
	return m.likelihood, err
}

func (e *em) regularize(covariances []float64) {
	if !e.CovarianceType.isMatrix() {
		for i := range covariances {
			covariances[i] += *e.RegCovar
		}
		return
	}
	for row := range len(covariances) / e.cols {
		covariances[row*e.cols+row%e.cols] += *e.RegCovar
	}
}

// factor completes the parameters.
func (e *em) factor(p *parameters) (err error) {
	p.cholesky, err = p.form.invert(e.ctx, p.cholesky, p.covariances, e.cols, true)
	if singular, ok := errors.AsType[*singularError](err); ok {
		return fmt.Errorf("%w: a covariance has collapsed: %w. Raise RegCovar, scale the columns, or use fewer components", data.ErrInvalidInput, singular)
	}
	return err
}
