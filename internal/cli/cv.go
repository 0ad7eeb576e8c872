package cli

import (
	"context"
	"io"
	"slices"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/folds"
)

type cvFlags struct {
	fit    fitFlags   // those that say what to fit, and to what
	score  scoreFlags // those that say how to measure it
	splits splitFlags
}

func cvCommand() command {
	return command{
		name: "cv", arguments: []string{"ESTIMATOR", "DATA"}, purpose: "Cross-validate an estimator, or a pipeline of them",
		details: dataHelp + `

ESTIMATOR and its parameters are as for fit, and the metrics as for score. Each split fits every step to some rows, and
scores the rest. Folds are runs of rows unless they are shuffled, and a classifier's keep the shares of the classes.
The columns of --groups and --time are left out of X, unless --select names them.`,
		examples: []string{
			"gpuaccel cv TableVectorizer,LogisticRegression penguins.csv --target species --shuffle",
			"gpuaccel cv StandardScaler,Ridge visits.csv --target cost --groups patient --set alpha=10 --metric r2 --json",
			"gpuaccel cv TableVectorizer,Ridge sales.csv --target units --time day --gap 7",
		},
		define: func(flags *pflag.FlagSet) action {
			c := new(cvFlags)
			c.fit.defineTraining(flags)
			c.splits.define(flags)
			c.score.defineMetrics(flags, "print each metric's mean, std and scores, with every digit")
			c.fit.result = new(outputFlags)
			c.fit.backend, c.fit.input = backendFlag(flags), defineInput(flags).droppingMissing(flags, "target, weight, group or time")
			return c.run
		},
	}
}

func (c *cvFlags) run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	p, err := c.fit.prepare(args[0], args[1])
	if err != nil {
		return err
	}
	chosen, err := c.chooseMetrics(p)
	if err != nil {
		return err
	}
	if err := c.splits.check(); err != nil {
		return err
	}
	status := newStatus(stderr)
	defer status.close()
	t, splits, err := c.read(ctx, p, args[1], status)
	if err != nil {
		return err
	}
	v := &validation{plan: p, whole: t, metrics: chosen, named: c.score.metrics != nil, sampleSize: c.score.sampleSize}
	if err := v.run(c.fit.backend.context(ctx), splits); err != nil {
		return err
	}
	status.close()
	return v.report(stdout, c.splits.describe(len(splits), p.last().task == estimator.Classification), c.score.asJSON)
}

// chooseMetrics asks which metrics would suit the plan's model, before there is one.
func (c *cvFlags) chooseMetrics(p plan) ([]metric, error) {
	unfitted := new(model)
	for _, s := range p {
		unfitted.steps = append(unfitted.steps, fitted{s.class, s.blank()})
	}
	if !slices.ContainsFunc(allMetrics, func(m metric) bool { return m.appliesTo(unfitted) }) {
		return nil, usagef("%s has no metric for new rows, so it cannot be cross-validated; end the pipeline with a classifier or a regressor", p.name())
	}
	c.score.weights = c.fit.weights
	return c.score.choose(unfitted, "")
}

func (c *cvFlags) read(ctx context.Context, p plan, path string, status *status) (*training, []folds.Split, error) {
	flag, source := c.splits.source()
	in, err := c.fit.input.open(ctx, path, status, needs{plan: p, sources: slices.Concat(c.fit.target, c.fit.weights, source)})
	if err != nil {
		return nil, nil, err
	}
	var splitBy *dataio.Table
	if source != nil {
		if splitBy, err = in.source(ctx, flag, source); err != nil {
			return nil, nil, err
		}
	}
	t := &training{status: status}
	target, err := in.targetFor(p, c.fit.target)
	if err != nil {
		return nil, nil, err
	}
	if t.y, t.weights, err = in.targetsAndWeights(ctx, target, c.fit.weights, p.targetKind(), nil, &splitBy); err != nil {
		return nil, nil, err
	}
	for position, role := range in.roles {
		if role == flag { // like a kept column, it may also be selected
			in.roles[position] = keepFlag
		}
	}
	if t.features, err = in.features(p); err != nil {
		return nil, nil, err
	}
	var classes []int
	if p.last().task == estimator.Classification {
		classes = t.y.classes.Values
	}
	rows, _ := t.x.Dims()
	splits, err := c.splits.split(in, rows, classes, splitBy)
	return t, splits, err
}
