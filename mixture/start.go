package mixture

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/num/rng"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// start is the random part of one run's start.
type start struct {
	centers []float64 // from k-means or its seeding
	seed    uint64    // for Random
}

func (s *GaussianMixture) startIsGiven() bool {
	return s.WeightsInit != nil && s.MeansInit != nil && s.PrecisionsInit != nil
}

func (s *GaussianMixture) startsFromCenters() bool {
	return !s.startIsGiven() && s.InitParams != Random
}

// planStarts returns a start for each run. Runs that could not differ are one.
func (s *GaussianMixture) planStarts(ctx context.Context, p estimator.Problem) ([]start, error) {
	if s.startIsGiven() {
		return make([]start, 1), nil
	}
	starts := hostmemory.Make[start](s.NInit)
	if s.InitParams == Random {
		for i := range starts {
			starts[i].seed = rng.SplitMix64(s.RandomState, uint64(i))
		}
		return starts, nil
	}
	request := estimator.CenterRequest{Clusters: s.NComponents, Runs: s.NInit, Seed: s.RandomState, Init: string(cluster.KMeansPlusPlus), Iterate: s.InitParams == KMeans}
	if s.InitParams == RandomFromData {
		request.Init = string(cluster.Random)
	}
	centers, err := estimator.Describe(new(cluster.KMeansModel)).Centers(ctx, p, request)
	for i := range centers {
		starts[i].centers = centers[i]
	}
	return starts, err
}

// firstParameters returns the start that InitParams describes, with the given parts in place of its own.
func (e *em) firstParameters(from start) (p parameters, err error) {
	components := e.NComponents
	switch {
	case e.startIsGiven():
	case e.InitParams == KMeans:
		_, err = e.step(&p, ops.MomentRequest{Rule: ops.Greatest, Gaussians: unitGaussians(from.centers, components), Centers: from.centers})
	case e.InitParams == Random:
		_, err = e.step(&p, ops.MomentRequest{Rule: ops.AtRandom, Seed: from.seed, Centers: hostmemory.Make[float64](components * e.cols)})
	default:
		rows, cols := e.CovarianceType.shape(components, e.cols)
		p = parameters{weights: hostmemory.Repeat([]float64{1 / float64(components)}, components), means: from.centers, covariances: hostmemory.Make[float64](rows * cols)}
		e.regularize(p.covariances)
	}
	if err != nil {
		return p, err
	}
	if p.form = e.CovarianceType; e.WeightsInit != nil {
		p.weights = e.WeightsInit
	}
	if e.MeansInit != nil {
		p.means = valuesOf(e.MeansInit)
	}
	if e.PrecisionsInit != nil {
		if p.covariances, err = p.form.invert(e.ctx, p.covariances, valuesOf(e.PrecisionsInit), e.cols, false); err != nil {
			return p, named("PrecisionsInit", err)
		}
	}
	return p, e.factor(&p)
}

// valuesOf returns the elements of a matrix among settings that are resolved.
func valuesOf(m mat.Matrix) []float64 { return m.(*mat.Dense).RawMatrix().Data }

// named says which argument a singular matrix is from.
func named(argument string, err error) error {
	if singular, ok := errors.AsType[*singularError](err); ok {
		return fmt.Errorf("%w: %s: %w", data.ErrInvalidInput, argument, singular)
	}
	return err
}
