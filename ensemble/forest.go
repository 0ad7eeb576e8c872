package ensemble

import (
	"context"
	"errors"
	"fmt"

	"github.com/gpuaccel/gpuaccel/ensemble/internal/forest"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// newForestFit starts the fit of either estimator. It leaves p with the weights of all the rows, since every rank grows whole trees.
func newForestFit(p *estimator.Problem, settings any) (f *forest.Fit, err error) {
	s := settingsOf[forest.Settings](settings)
	f = &forest.Fit{Settings: s, Schema: p.Schema, Report: p.Report}
	if f.Categorical, err = categoricalColumns(*p, s.CategoricalFeatures, s.CategoricalByName); err == nil {
		err = f.SetInput(p.Input, p.Weights)
	}
	p.Input, p.Weights = f.Input, f.Weights
	return f, err
}

func growForest(ctx context.Context, p estimator.Problem, f *forest.Fit, t *trees, o *outOfBag) error {
	prepared, err := f.Prepare(ctx)
	if err != nil {
		return err
	}
	return estimator.Solve(ctx, p, backend.Forest(), prepared.Work(), func(x ops.Forest) error {
		grown, err := prepared.Grow(ctx, x)
		if err != nil {
			return err
		}
		t.setTrees(grown.Ensemble, ops.Link{Divisor: float64(f.NEstimators)}, grown.Gains)
		*o = outOfBag{grown.OutOfBag, grown.OutOfBagScore}
		return nil
	})
}

// checkAveraged checks that trees which were loaded are a forest's.
func checkAveraged(t *trees, count int) error {
	if t.NTrees() != count || t.link != (ops.Link{Divisor: float64(count)}).Resolved() {
		return fmt.Errorf("it has %d trees, and must be the mean of %d", t.NTrees(), count)
	}
	return nil
}

// outOfBag is what a forest learns with the setting OOBScore.
type outOfBag struct {
	predictions []float64 // of each training row
	score       float64
}

// OOBScore returns the accuracy or R² of the out-of-bag predictions, over the rows that have one and have any weight. Without
// the setting OOBScore it is zero.
func (o *outOfBag) OOBScore() float64 { return o.score }

func (o *outOfBag) outOfBagState(name string) []estimator.Attribute {
	shown := func() any {
		if o.predictions == nil {
			return nil
		}
		return o.score
	}
	return []estimator.Attribute{
		estimator.Scalar("oob_score", &o.score).Hidden(), estimator.Derived("oob_score", shown), estimator.Stored(modelfile.Bind(name, &o.predictions)),
	}
}

func (o *outOfBag) checkOutOfBag(wanted bool, width int) error {
	if wanted != (len(o.predictions) > 0) || len(o.predictions)%width != 0 {
		return errors.New("its out-of-bag predictions do not suit its settings and outputs")
	}
	return nil
}
