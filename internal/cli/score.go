package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/sys/wording"
)

type scoreFlags struct {
	target, weights, metrics []string
	sampleSize               int
	asJSON                   bool
	input                    *inputFlags
	backend                  *backendChoice
}

func scoreCommand() command {
	return command{
		name: "score", arguments: []string{"MODEL", "DATA"}, purpose: "Measure how well a model does on the rows of a file",
		details: dataHelp + "\n" + modelHelp + `

Without --metric it gives the usual metrics for the model.
  regression      r2, mean_squared_error, root_mean_squared_error, mean_absolute_error
  classification  accuracy, balanced_accuracy, log_loss, brier, roc_auc, roc_auc_ovr_weighted, average_precision;
                  precision, recall and f1, also with _macro, _micro or _weighted
  clustering      inertia, silhouette; adjusted_rand, against --target
  densities       mean_log_likelihood; for a mixture also bic, aic and those of clustering
  outliers        outlier_share; roc_auc and average_precision, against a --target whose rarer class is the outliers
  PCA and UMAP    trustworthiness`,
		examples: []string{
			"gpuaccel score flowers.model test.csv",
			"gpuaccel score homes.model test.npy --target prices.npy --metric r2 --json",
		},
		define: func(flags *pflag.FlagSet) action {
			s := new(scoreFlags)
			flags.StringArrayVar(&s.target, "target", nil, "the right answers, from `COLUMNS|FILE`; by default, the columns that the fit had")
			flags.StringArrayVar(&s.weights, "weights", nil, "each row's weight, from a `COLUMN|FILE`")
			s.defineMetrics(flags, "print an object of the scores, with every digit")
			s.backend, s.input = backendFlag(flags), defineInput(flags).droppingMissing(flags, "target or weight")
			return s.run
		},
	}
}

// defineMetrics defines the flags that cv shares.
func (f *scoreFlags) defineMetrics(flags *pflag.FlagSet, jsonUsage string) {
	flags.StringSliceVar(&f.metrics, "metric", nil, "give only these `METRICS`")
	flags.IntVar(&f.sampleSize, "sample-size", 5000, "sample `N` rows for silhouette and trustworthiness")
	flags.BoolVar(&f.asJSON, "json", false, jsonUsage)
}

func (f *scoreFlags) run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	m, err := loadModel(args[0])
	if err != nil {
		return err
	}
	chosen, err := f.choose(m, args[0])
	if err != nil {
		return err
	}
	status := newStatus(stderr)
	defer status.close()
	s := &scoring{ctx: f.backend.context(ctx), step: m.last(), sampleSize: f.sampleSize}
	features, err := f.read(ctx, m, args[1], status, s)
	if err != nil {
		return err
	}
	var scores []field
	err = m.withTransformed(s.ctx, features, func(encoded, x *data.Matrix) (err error) {
		s.input, s.x = encoded, x
		scores, err = f.measure(chosen, s, status)
		return err
	})
	if err != nil {
		return err
	}
	status.close()
	if f.asJSON {
		return json.NewEncoder(stdout).Encode(object(scores))
	}
	rows, _ := features.x.Dims()
	_, err = io.WriteString(stdout, section(fmt.Sprintf("Scored %s on %s", m.name(), wording.Count(rows, "row")), scores))
	return err
}

// choose returns the metrics that were asked for, or else the usual ones that the flags allow.
func (f *scoreFlags) choose(m *model, path string) (chosen []metric, err error) {
	var names []string
	hasTarget := f.target != nil || m.last().task.NeedsTarget()
	for _, candidate := range allMetrics {
		if !candidate.appliesTo(m) {
			continue
		}
		names = append(names, candidate.name)
		if f.metrics == nil && candidate.usual && (hasTarget || !candidate.target) && (f.weights == nil || candidate.takesWeights) {
			chosen = append(chosen, candidate)
		}
	}
	for _, name := range f.metrics {
		switch requested := m.metricNamed(strings.TrimSuffix(strings.ToLower(name), "_score")); {
		case names == nil:
		case requested == nil:
			return nil, usagef("%s has no metric %q; %s", m.name(), name, suggest(name, names, "it has"))
		case requested.target && !hasTarget:
			return nil, usagef("%s needs --target", requested.name)
		case f.weights != nil && !requested.takesWeights:
			return nil, usagef("%s takes no --weights", requested.name)
		default:
			chosen = append(chosen, *requested)
		}
	}
	switch {
	case names == nil:
		return nil, m.errUnsupported(path, "score")
	case f.sampleSize < 1:
		return nil, usagef("--sample-size is %d, but must be at least 1", f.sampleSize)
	case chosen == nil:
		return nil, usagef("no metric of %s takes --weights", m.name())
	case f.target != nil && !slices.ContainsFunc(chosen, func(m metric) bool { return m.target }):
		return nil, usagef("none of these metrics uses --target; give --drop to leave a column out of X")
	}
	return chosen, nil
}

func (f *scoreFlags) read(ctx context.Context, m *model, path string, status *status, s *scoring) (none features, _ error) {
	names := m.names()
	in, err := f.input.open(ctx, path, status, needs{model: m, sources: slices.Concat(f.target, f.weights), kept: names.Targets})
	if err != nil {
		return none, err
	}
	target, t := f.target, m.last().task
	if target == nil && t.NeedsTarget() && in.hasLabels() {
		target = []string{column.LabelName}
	} else if target == nil && t.NeedsTarget() {
		if target = names.Targets; target == nil {
			return none, usagef("%s needs --target, the column or file of right answers", m.name())
		}
		if slices.ContainsFunc(target, func(name string) bool { _, err := in.position(name); return err != nil || in.set.Unnamed() }) {
			return none, usagef("%s lacks %s, the target of the fit; give --target", path, listed(target))
		}
	}
	if s.y, s.weights, err = in.targetsAndWeights(ctx, target, f.weights, targetKindOf(t), m); err != nil {
		return none, err
	}
	switch {
	case t == estimator.Classification && names.Classes != nil:
		s.y.classes = s.y.classes.Recode(names.Classes)
		if !slices.ContainsFunc(s.y.classes.Values, func(label int) bool { return label < len(names.Classes) }) {
			return none, fmt.Errorf("the target has none of the model's classes, which are %s", listed(names.Classes))
		}
		if unknown := s.y.classes.Names[len(names.Classes):]; len(unknown) > 0 {
			status.warn("the fit never saw the classes %s", listed(unknown))
		}
	case t == estimator.Classification && s.y.classes.Names != nil:
		return none, fmt.Errorf("the target is text, such as %q, but the model's classes are numbers", s.y.classes.Names[0])
	case t == estimator.Regression && !slices.Equal(s.y.names, names.Targets) && slices.Equal(sorted(s.y.names), sorted(names.Targets)):
		return none, usagef("the targets are in another order than the fit's, which is %s", listed(names.Targets))
	}
	return in.featuresFor(m)
}

// measure leaves out, with a warning, any usual metric that these rows do not define.
func (f *scoreFlags) measure(chosen []metric, s *scoring, status *status) (scores []field, err error) {
	for i, m := range chosen {
		status.show(m.name, 0, 0)
		value, err := m.measure(s)
		if fatal := cmp.Or(s.ctx.Err(), s.failure); fatal != nil {
			return nil, fatal
		}
		switch {
		case err == nil:
			scores = append(scores, field{m.name, value})
		case f.metrics != nil || scores == nil && i == len(chosen)-1:
			return nil, fmt.Errorf("%s: %w", m.name, err)
		case !errors.Is(err, errors.ErrUnsupported): // as probabilities are by some classifiers
			status.warn("%s is left out: %v", m.name, err)
		}
	}
	return scores, nil
}

func sorted(names []string) []string { return slices.Sorted(slices.Values(names)) }
