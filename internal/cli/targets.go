package cli

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

// targets is what a model is to predict: classes, values, or neither.
type targets struct {
	classes dataio.Labels
	values  *data.Matrix // a column for each target
	names   []string     // of their columns, if those have any
}

// oneColumn returns the values for a regressor that takes one target.
func (y targets) oneColumn() ([]float64, error) {
	switch rows, count := y.values.Dims(); {
	case rows == 0: // as on a rank whose file is empty
		return nil, nil
	case count != 1:
		return nil, usagef("--target gives %d targets, and this estimator takes one", count)
	default:
		return mat.Col(nil, 0, y.values), nil
	}
}

// forTransformer returns the option that gives the target to a transformer that learns from it. That is nil if there is
// no target, or if there are several.
func (y targets) forTransformer() data.FitOption {
	if y.classes.Values != nil {
		return data.WithTarget(y.classes.Values)
	}
	if values, err := y.oneColumn(); y.values != nil && err == nil {
		return data.WithTarget(values)
	}
	return nil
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

// targetKind is how the cells of --target are taken.
type targetKind int

const (
	classTarget  targetKind = iota
	valueTarget             // one or more numbers
	eitherTarget            // classes if it is text or booleans, and otherwise numbers
)

func targetKindOf(t estimator.Task) targetKind {
	if t == estimator.Regression {
		return valueTarget
	}
	return classTarget
}

// targetsAndWeights reads --target and --weights, either of which may be nil. Since --drop-missing applies to them, it
// comes before any other use of the rows. If m is not nil, the target is read as its fit's was. The flag also
// applies to the other tables, which may be nil.
func (in *input) targetsAndWeights(ctx context.Context, target, weights []string, kind targetKind, m *model, others ...**dataio.Table) (y targets, w []float64, err error) {
	var answers, weighing *dataio.Table
	if target != nil {
		if answers, err = in.source(ctx, "--target", target); err != nil {
			return y, nil, err
		}
		answers = m.readsTarget(answers)
	}
	if weights != nil {
		if weighing, err = in.source(ctx, "--weights", weights); err != nil {
			return y, nil, err
		}
	}
	if in.flags.dropMissing && target == nil && weights == nil && !slices.ContainsFunc(others, func(t **dataio.Table) bool { return *t != nil }) {
		return y, nil, usagef("--drop-missing is for --target and --weights; a SimpleImputer or %s step fills in the missing values of X", vectorizer)
	}
	if err = in.dropMissing(append([]**dataio.Table{&answers, &weighing}, others...)...); err != nil {
		return y, nil, err
	}
	switch {
	case target == nil:
	case kind == classTarget || kind == eitherTarget && holdsClasses(answers):
		y, err = in.classes("--target", answers)
	default:
		y, err = in.values("--target", answers)
	}
	if err != nil || weights == nil {
		return y, nil, err
	}
	given, err := in.values("--weights", weighing)
	if err != nil {
		return y, nil, err
	}
	if _, cols := given.values.Dims(); cols != 1 {
		return y, nil, fmt.Errorf("--weights gives %d numbers for each row, but must give one", cols)
	}
	return y, mat.Col(nil, 0, given.values), nil
}

func holdsClasses(table *dataio.Table) bool {
	x, _ := table.MatrixWithSchema() // reading it as numbers reports any fault
	return slices.ContainsFunc(x.Schema(), func(f data.Field) bool { return f.Kind == data.Category || f.Kind == data.Boolean })
}

func (in *input) values(flag string, table *dataio.Table) (y targets, err error) {
	if y.values, err = in.numbers(column.Of(table)); err != nil {
		if flag == "--target" && holdsClasses(table) {
			err = fmt.Errorf("%w; to predict classes, use one of %s", err, namesFor(estimator.Classification, ", "))
		}
		return y, fmt.Errorf("%s: %w", flag, err)
	}
	y.names = ownNames(table)
	return y, nil
}

// numbers returns columns that must have a number in every row.
func (in *input) numbers(set *column.Set) (*data.Matrix, error) {
	columns := set.Data()
	for i := range columns {
		c := &columns[i]
		if c.Kind != column.Vector && (c.Fault != nil || c.Hint.Field != nil || c.Hint.Missing != nil) {
			values, fault := c.Floats()
			if fault != nil {
				return nil, in.explain(set, fault)
			}
			*c = column.Column{Name: c.Name, Rows: c.Rows, Lines: c.Lines}
			column.Store(c, values)
		}
		if row := slices.Index(c.Missing(), true); row >= 0 {
			return nil, in.explain(set, c.FaultAt(row, "a value is missing; fill it in, or leave out such rows with --drop-missing"))
		}
	}
	x, err := column.Wrap[dataio.Table](set.With(columns)).Matrix()
	return x, in.renumber(err)
}

func (in *input) classes(flag string, table *dataio.Table) (y targets, err error) {
	names := table.Names()
	if len(names) != 1 {
		if !slices.Contains(names, clusterColumn) { // as in a file of results
			return y, fmt.Errorf("%s gives the columns %s, but classes must be in one", flag, listed(names))
		}
		names = []string{clusterColumn}
	}
	if y.classes, err = table.Labels(names[0]); err != nil {
		return y, fmt.Errorf("%s: %w", flag, in.renumber(err))
	}
	if ownNames(table) != nil {
		y.names = names
	}
	return y, nil
}

// ownNames returns the names of a table's columns if they can find those columns again, and otherwise nil.
func ownNames(table *dataio.Table) []string {
	if names := table.Names(); table.HasNames() && !slices.Contains(names, "") {
		return names
	}
	return nil
}
