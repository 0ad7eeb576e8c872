package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/folds"
	"github.com/gpuaccel/gpuaccel/internal/scorers"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// validation is a cross-validation under way, and then its outcome.
type validation struct {
	plan       plan
	whole      *training
	metrics    []metric
	named      bool // the user chose the metrics, so none may be left out
	sampleSize int

	scores      [][]float64 // by metric and split, with NaN where it is undefined
	undefined   []error     // by metric, the last reason for a NaN
	unconverged []string    // the steps that failed to converge on some split
}

func (v *validation) run(ctx context.Context, splits []folds.Split) error {
	if err := v.plan.finishSettings(ctx, v.whole); err != nil {
		return err
	}
	v.scores, v.undefined = make([][]float64, len(v.metrics)), make([]error, len(v.metrics))
	all := folds.Plan{X: v.whole.x, Splits: splits, Options: data.FitOptions{Weights: v.whole.weights}}
	if v.plan.last().task == estimator.Classification {
		all.Labels = v.whole.y.classes.Values
	}
	var failure error // in the command's words, which count the splits from 1
	err := all.Run(ctx, "cv", 1, func(ctx context.Context, all folds.Plan) error {
		return all.Each(ctx, func(split int, train, test folds.Part) error {
			place := fmt.Sprintf("split %d of %d", split+1, len(splits))
			v.whole.status.setPrefix(place + ": ")
			if err := v.fitAndScore(ctx, all, train, test); err != nil {
				failure = fmt.Errorf("%s: %w", place, err)
			}
			return failure
		})
	})
	if err != nil {
		return cmp.Or(failure, err)
	}
	for _, name := range v.unconverged {
		v.whole.status.warn("%s did not converge on every split; raise max_iter or tol, with --set", name)
	}
	return v.checkDefined()
}

// part returns the training input for some of the rows. Its errors still name places in the file.
func (t training) part(ctx context.Context, p folds.Part) (_ *training, err error) {
	t.x, t.rows, t.weights, t.y.classes.Values = p.X, p.Rows, p.Options.Weights, folds.Take(t.y.classes.Values, p.Rows)
	if t.y.values != nil {
		t.y.values, err = estimators.TakeRows(ctx, t.y.values, p.Rows)
	}
	return &t, err
}

func (v *validation) fitAndScore(ctx context.Context, all folds.Plan, train, test folds.Part) error {
	fitOn, trainErr := v.whole.part(ctx, train)
	scoreOn, err := v.whole.part(ctx, test)
	if err = cmp.Or(trainErr, err); err != nil {
		return err
	}
	s := &scoring{ctx: ctx, y: scoreOn.y, weights: scoreOn.weights, sampleSize: v.sampleSize}
	done, err := v.plan.fitFinished(ctx, fitOn)
	if standIn, ok := all.StandIn(train, err); ok {
		s.rows = &scorers.Rows{Model: standIn, X: test.X, Labels: test.Labels, Weights: s.weights}
		return v.measure(s, test)
	} else if err != nil {
		return err
	}
	for _, step := range done.model.steps {
		if m, ok := step.model.(iterative); ok && !m.Converged() && !slices.Contains(v.unconverged, step.name) {
			v.unconverged = append(v.unconverged, step.name)
		}
	}
	return done.model.withTransformed(ctx, scoreOn.features, func(encoded, x *data.Matrix) error {
		s.step, s.input, s.x = done.model.last(), encoded, x
		return v.measure(s, test)
	})
}

func (v *validation) measure(s *scoring, test folds.Part) error {
	for i, m := range v.metrics {
		v.whole.status.show(m.name, 0, 0)
		value, err := math.NaN(), folds.ErrWeightless
		if !test.IsWeightless() {
			value, err = m.measure(s)
		}
		switch fatal := cmp.Or(s.ctx.Err(), s.failure); {
		case fatal != nil:
			return fatal
		case err != nil && v.named && m.target && !test.IsWeightless() && !errors.Is(err, metrics.ErrUndefined):
			return fmt.Errorf("%s: %w", m.name, err)
		case err != nil:
			value, v.undefined[i] = math.NaN(), err
		}
		v.scores[i] = append(v.scores[i], value)
	}
	return nil
}

// checkDefined warns of each metric that some splits leave undefined. One that they all do is left out, as score does.
func (v *validation) checkDefined() error {
	kept := 0
	for i, m := range v.metrics {
		switch defined, all := len(folds.Defined(v.scores[i])), len(v.scores[i]); {
		case defined == 0 && (v.named || kept == 0 && i == len(v.metrics)-1):
			return fmt.Errorf("%s: no split has a score: %w", m.name, v.undefined[i])
		case defined == 0 && errors.Is(v.undefined[i], errors.ErrUnsupported):
			continue
		case defined == 0:
			v.whole.status.warn("%s is left out: %v", m.name, v.undefined[i])
			continue
		case defined < all:
			v.whole.status.warn("%s is of only %d of the %d splits: %v", m.name, defined, all, v.undefined[i])
		}
		v.metrics[kept], v.scores[kept] = m, v.scores[i]
		kept++
	}
	v.metrics = v.metrics[:kept]
	return nil
}

func (v *validation) report(stdout io.Writer, splits string, asJSON bool) error {
	type summary struct { // as jsonNumber spells them, since a score may be undefined, and a log-likelihood -Inf
		Mean   any `json:"mean"`
		Std    any `json:"std"`
		Scores any `json:"scores"`
	}
	summaries, lines := map[string]summary{}, []field{{"metric", fmt.Sprintf("%-12s %s", "mean", "std")}}
	for i, m := range v.metrics {
		mean, std := folds.Mean(v.scores[i]), folds.Std(v.scores[i])
		summaries[m.name] = summary{jsonNumber(mean), jsonNumber(std), jsonNumbers(v.scores[i])}
		lines = append(lines, field{m.name, fmt.Sprintf("%-12.6g %.3g", mean, std)})
	}
	if asJSON {
		return json.NewEncoder(stdout).Encode(summaries)
	}
	rows, _ := v.whole.x.Dims()
	_, err := io.WriteString(stdout, section(fmt.Sprintf("Cross-validated %s on %d rows, in %s", v.plan.name(), rows, splits), lines))
	return err
}
