package cli

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

// training is the input of a fit.
type training struct {
	features
	y           targets
	weights     []float64        // nil where they are not given
	options     []data.FitOption // for every step, in addition to the weights and the progress
	names       modelfile.Names
	kept        []column.Column
	wantsResult bool
	status      *status
}

// targets is what a model is to predict: classes, values, or neither.
type targets struct {
	classes dataio.Labels
	values  *data.Matrix // a column for each target
	names   []string     // of their columns, if those have any
}

// oneColumn returns the values for a regressor that takes one target.
func (y targets) oneColumn() ([]float64, error) {
	if y.values == nil { // as on a rank whose file is empty
		return nil, nil
	}
	if _, count := y.values.Dims(); count != 1 {
		return nil, usagef("--target gives %d targets, and this estimator takes one", count)
	}
	return mat.Col(nil, 0, y.values), nil
}

// partialLabels returns the classes for a semi-supervised fit, where -1 is a missing label, among text too.
func (y targets) partialLabels() []int {
	labels := slices.Clone(y.classes.Values)
	if missing := slices.Index(y.classes.Names, "-1"); missing >= 0 {
		for row, label := range labels {
			if label == missing {
				labels[row] = -1
			}
		}
	}
	return labels
}

// targetsAndWeights reads --target and --weights, either of which may be nil.
func (in *input) targetsAndWeights(ctx context.Context, target, weights []string, t estimator.Task) (y targets, w []float64, err error) {
	switch {
	case target != nil && t == estimator.Regression:
		y, err = in.values(ctx, "--target", target)
	case target != nil:
		y, err = in.classes(ctx, "--target", target)
	}
	if err != nil || weights == nil {
		return y, nil, err
	}
	weighing, err := in.values(ctx, "--weights", weights)
	if err != nil {
		return y, nil, err
	}
	if _, cols := weighing.values.Dims(); cols != 1 {
		return y, nil, fmt.Errorf("--weights gives %d numbers for each row, but must give one", cols)
	}
	return y, mat.Col(nil, 0, weighing.values), nil
}

func (in *input) values(ctx context.Context, flag string, source []string) (y targets, err error) {
	table, err := in.source(ctx, flag, source)
	if err != nil {
		return y, err
	}
	if y.values, err = table.Matrix(); err != nil {
		if slices.Contains(table.Kinds(), dataio.Text) && flag == "--target" {
			err = fmt.Errorf("%w; to predict classes, use %s", err, namesFor(estimator.Classification, " or "))
		}
		return y, fmt.Errorf("%s: %w", flag, err)
	}
	y.names = ownNames(table)
	return y, nil
}

func (in *input) classes(ctx context.Context, flag string, source []string) (y targets, err error) {
	table, err := in.source(ctx, flag, source)
	if err != nil {
		return y, err
	}
	names := table.Names()
	if len(names) != 1 {
		if !slices.Contains(names, clusterColumn) { // as in a file of results
			return y, fmt.Errorf("%s gives the columns %s, but classes must be in one", flag, listed(names))
		}
		names = []string{clusterColumn}
	}
	if y.classes, err = table.Labels(names[0]); err != nil {
		return y, fmt.Errorf("%s: %w", flag, err)
	}
	if ownNames(table) != nil {
		y.names = names
	}
	return y, nil
}

// ownNames returns the names of a table's columns if they can find those columns again, and otherwise nil.
func ownNames(table *dataio.Table) []string {
	names := table.Names()
	if _, fault := column.Find(names, names); fault != nil || !table.HasNames() || slices.Contains(names, "") {
		return nil
	}
	return names
}
