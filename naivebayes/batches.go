package naivebayes

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
)

// PartialFit returns the model of the rows that previous was fitted to and of batch together, which is that of one Fit to them
// all. With a nil previous it starts a model:
//
//	var model *naivebayes.MultinomialNBModel
//	for batch, y := range batches {
//		if model, err = settings.PartialFit(ctx, model, batch, y); err != nil { ... }
//	}
//
// Any batch may bring new classes, unless the settings give priors: the first batch must then have every class, if only in rows of
// no weight. After an error it returns previous, so that a bad batch loses nothing. It takes the options of Fit, and keeps the
// class names of previous, which [data.WithClassNames] may add to.
func (s MultinomialNB) PartialFit(ctx context.Context, previous *MultinomialNBModel, batch mat.Matrix, y []int, opts ...data.FitOption) (*MultinomialNBModel, error) {
	m, before := &MultinomialNBModel{settings: s}, query.OrZero(previous)
	return estimator.PartialFit(ctx, m, previous, before.takes(), batch, opts, func(ctx context.Context, p estimator.Problem) error {
		return m.fitAfter(ctx, p, y, before)
	})
}

// PartialFit is as [MultinomialNB.PartialFit].
func (s ComplementNB) PartialFit(ctx context.Context, previous *ComplementNBModel, batch mat.Matrix, y []int, opts ...data.FitOption) (*ComplementNBModel, error) {
	m, before := &ComplementNBModel{settings: s}, query.OrZero(previous)
	return estimator.PartialFit(ctx, m, previous, before.takes(), batch, opts, func(ctx context.Context, p estimator.Problem) error {
		return m.fitAfter(ctx, p, y, before)
	})
}

// PartialFit is as [MultinomialNB.PartialFit]. Binarize and NoBinarize must be those of previous.
func (s BernoulliNB) PartialFit(ctx context.Context, previous *BernoulliNBModel, batch mat.Matrix, y []int, opts ...data.FitOption) (*BernoulliNBModel, error) {
	m, before := &BernoulliNBModel{settings: s}, query.OrZero(previous)
	return estimator.PartialFit(ctx, m, previous, before.takes(), batch, opts, func(ctx context.Context, p estimator.Problem) error {
		return m.fitAfter(ctx, p, y, before)
	})
}

// PartialFit is as [MultinomialNB.PartialFit]. After the first batch, the variance that VarSmoothing is a fraction of is weighted.
func (s GaussianNB) PartialFit(ctx context.Context, previous *GaussianNBModel, batch mat.Matrix, y []int, opts ...data.FitOption) (*GaussianNBModel, error) {
	m, before := &GaussianNBModel{settings: s}, query.OrZero(previous)
	return estimator.PartialFit(ctx, m, previous, before.takes(), batch, opts, func(ctx context.Context, p estimator.Problem) error {
		return m.fitAfter(ctx, p, y, before)
	})
}

// addClasses adds the weights and names of an earlier model's classes, and returns their places among those of c.
func (c *classifier) addClasses(previous *classifier) (positions []int, _ error) {
	for from, label := range previous.classes {
		k, _ := slices.BinarySearch(c.classes, label)
		c.classCount[k] += previous.classCount[from]
		positions = append(positions, k)
	}
	switch names, known := *query.OrZero(c.names), previous.ClassNames(); {
	case len(known) == 0:
	case len(names.Classes) == 0:
		names.Classes = known
		c.names = &names
	case !slices.Equal(names.Classes[:min(len(known), len(names.Classes))], known):
		return nil, fmt.Errorf("%w: WithClassNames must begin with the previous model's ClassNames, so that each label keeps its meaning", data.ErrInvalidInput)
	}
	return positions, c.checkClasses()
}

// addMoments pools a batch's means and variances with an earlier model's, by Chan's update. The variances lack Epsilon.
func (m *GaussianNBModel) addMoments(t training, previous *GaussianNBModel) {
	for from, k := range t.positions {
		if previous.classCount[from] == 0 {
			continue
		}
		before, now := previous.classCount[from]/m.classCount[k], t.Weights.Unscale(t.totals[k])/m.classCount[k]
		means, variances := m.row(m.theta, k), m.row(m.variance, k)
		for col, mean := range previous.row(previous.theta, from) {
			gap, variance := means[col]-mean, max(previous.row(previous.variance, from)[col]-previous.epsilon, 0)
			means[col], variances[col] = mean+now*gap, before*(variance+now*gap*gap)+now*variances[col]
		}
	}
}
