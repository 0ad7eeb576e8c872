package preprocessing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/preprocessing/internal/categories"
)

// TargetEncoder is the settings for replacing each category by the mean of the target in its rows, shrunk towards the mean of
// all rows. An unseen category gets the latter. Numbers are taken for categories too, and so is a missing value.
// The zero value is scikit-learn's default.
//
// It needs [data.WithTarget], which a supervised pipeline gives it. Encode the training rows with FitTransform, which is
// cross-fitted: each row gets the encodings of the other folds. Transform would leak their own targets into them.
type TargetEncoder struct {
	_ [0]func()
	// Categories is nil, or lists those of each column in order. "" is a missing value, and must be last. A column with an
	// empty list gets those of its rows, sorted.
	Categories [][]string
	// TargetType is how to read the target. Empty means AutoTarget.
	TargetType TargetType
	// Smooth is how many rows the overall mean counts for in each category. Nil is scikit-learn's "auto", an empirical Bayes estimate.
	Smooth *float64
	// CV is the number of folds, which are stratified for classes. Zero means 5.
	CV int
	// NoShuffle makes the folds of consecutive rows.
	NoShuffle bool
	// RandomState seeds the shuffle.
	RandomState uint64
}

// TargetType is what a target's values are.
type TargetType string

// The types of target.
const (
	AutoTarget       TargetType = "auto" // continuous for a []float64, and classes for a []int
	ContinuousTarget TargetType = "continuous"
	BinaryTarget     TargetType = "binary"     // gives one column, for the greater label
	MulticlassTarget TargetType = "multiclass" // gives a column for each of three or more classes
)

// TargetEncoderModel is the result of [TargetEncoder.Fit]. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type TargetEncoderModel struct {
	categorical
	settings              TargetEncoder
	classNames            []string
	encodings, targetMean []float64 // the columns' are end to end, each categories x len(targetMean)
}

const defaultFolds = 5

func (m *TargetEncoderModel) describe() estimator.Spec {
	s := &m.settings
	return estimator.Spec{
		Task: estimator.Encoding, Supports: estimator.OfRowSums | estimator.Target, Accepts: query.Missing | query.Categories,
		Params: param.List{
			categoriesParam(&s.Categories),
			{Name: "target_type", Field: &s.TargetType, Default: AutoTarget, Choices: param.Words(AutoTarget, ContinuousTarget, BinaryTarget, MulticlassTarget)},
			{Name: "smooth", Field: &s.Smooth, Range: param.NotNegative, Also: []param.Spelling{{JSON: "auto"}, {}}},
			{Name: "cv", Field: &s.CV, Default: defaultFolds, Range: param.Between(2, 100)},
			param.Param{Name: "shuffle", Field: &s.NoShuffle, Inverted: true}.OrUnset("deprecated"),
			param.RandomState(&s.RandomState).OrUnset("deprecated"),
		},
		State: m.state(
			estimator.Derived("categories", m.Categories), estimator.Vector("encodings", &m.encodings).Hidden(), estimator.Derived("encodings", m.Encodings),
			estimator.Vector("target_mean", &m.targetMean), estimator.Scalar("class_names", &m.classNames),
		),
		Restore: m.finish,
	}
}

func (m *TargetEncoderModel) plan(_ context.Context, p estimator.Problem) (none transformer.Plan, _ error) {
	s := &m.settings
	if p.Target == nil {
		return none, fmt.Errorf("%w: it needs a target; give it WithTarget, or put it in a supervised pipeline", data.ErrInvalidInput)
	}
	_, isFloat := p.Target.([]float64)
	target, err := categories.ReadTarget(p, s.TargetType == ContinuousTarget || s.TargetType == AutoTarget && isFloat)
	if err != nil {
		return none, err
	}
	if m.classNames = classNames(p, target.Classes.Labels); s.TargetType == BinaryTarget && len(m.classNames) > 2 {
		return none, &data.SettingError{Field: "TargetType", Value: s.TargetType, Want: fmt.Sprintf("%q for %d classes", MulticlassTarget, len(m.classNames))}
	}
	var columns []categories.Column
	means, folds := categories.Means{Target: target, Smooth: s.Smooth}, categories.Folds{Count: s.CV, Shuffle: !s.NoShuffle, Seed: s.RandomState}
	return m.planSteps(p, 3, func(x ops.Table) (err error) {
		if columns, err = m.find(x, p, s.Categories, false); err != nil {
			return err
		}
		for col, c := range columns {
			if !target.Affords(c) {
				return &data.ColumnError{Column: m.columns()[col].Name, Row: -1, Problem: fmt.Sprintf(
					"its %d categories are too many to encode for each of %d classes; if the target is a number, set TargetType to %q", len(c.Values), len(m.classNames), ContinuousTarget)}
			}
		}
		if m.encodings, m.targetMean, err = means.Fit(x, columns); err != nil {
			return err
		}
		return m.finish()
	}, func(x ops.Table) (*matrix.Storage, error) { return means.CrossFit(x, columns, folds, m.features) }), nil
}

func (m *TargetEncoderModel) finish() error {
	fields, err := m.restore(categories.Rarity{}.Group)
	width, count := categories.Width(len(m.classNames)), 0
	for _, g := range m.grouped {
		count += len(g.Values)
	}
	if err = cmp.Or(err, estimator.CheckVector("encodings", m.encodings, count*width, estimator.Unbounded),
		estimator.CheckVector("targetMean", m.targetMean, width, estimator.Unbounded)); err != nil {
		return err
	}
	var features []ops.Feature
	var outputs []schema.Field
	for col, rest := 0, m.encodings; col < m.cols; col++ {
		features, rest = append(features, m.grouped[col].Encoded(rest, m.targetMean)), rest[len(m.grouped[col].Values)*width:]
		outputs = append(outputs, targetOutputs(fields[col].Name, m.classNames)...)
	}
	return m.setFeatures(features, outputs)
}

// Encodings returns, for each column of the result, the encoding of each of its input's Categories.
func (m *TargetEncoderModel) Encodings() (encodings [][]float64) {
	m = query.OrZero(m)
	width, rest := len(m.targetMean), m.encodings
	for _, g := range m.grouped {
		for class := range width {
			list := hostmemory.Make[float64](len(g.Values))
			for i := range list {
				list[i] = rest[i*width+class]
			}
			encodings = append(encodings, list)
		}
		rest = rest[len(g.Values)*width:]
	}
	return encodings
}

// TargetMean returns the encoding of an unseen category: the target's mean, or for three or more classes the share of each.
func (m *TargetEncoderModel) TargetMean() []float64 { return slices.Clone(query.OrZero(m).targetMean) }

// classNames returns the text of each label of a target: from data.WithClassNames, or else its digits.
func classNames(p estimator.Problem, labels []int) (names []string) {
	for _, label := range labels {
		if label >= 0 && label < len(p.ClassNames) {
			names = append(names, p.ClassNames[label])
		} else {
			names = append(names, strconv.Itoa(label))
		}
	}
	return names
}

// targetOutputs returns the fields of a column's target encoding, named as scikit-learn does.
func targetOutputs(name string, classes []string) []schema.Field {
	names := []string{name}
	if categories.Width(len(classes)) > 1 {
		names = nil
		for _, class := range classes {
			names = append(names, name+"_"+class)
		}
	}
	return schema.OfNumbers(names).Fields
}
