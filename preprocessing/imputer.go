package preprocessing

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// SimpleImputer is the settings for filling each column's missing values with one value. NaN is missing, whether or not
// the input has a schema. The zero value is scikit-learn's default.
type SimpleImputer struct {
	_ [0]func()
	// Strategy is how the value is chosen. Empty means [ImputeMean]. Categories need [ImputeMostFrequent] or [ImputeConstant].
	Strategy ImputeStrategy
	// FillValue is the value of [ImputeConstant]. Nil means 0.
	FillValue *float64
	// FillCategory is the value of [ImputeConstant] in columns of categories. Empty means FillValue as text, or else "missing_value".
	FillCategory string
	// MissingValue is a number that is missing too, such as -999.
	MissingValue *float64
	// MissingCategory is a category that is missing too, such as "unknown". Empty means MissingValue as text.
	MissingCategory string
	// AddIndicator appends a column of 0 and 1 for each column that had a missing value in the fit.
	AddIndicator bool
	// KeepEmptyFeatures keeps the columns that had no value in the fit, and fills them with 0, or the value of [ImputeConstant].
	KeepEmptyFeatures bool
}

// ImputeStrategy is how a [SimpleImputer] chooses a column's value. Its values are scikit-learn's.
type ImputeStrategy string

const (
	// ImputeMean is the mean of the values that are present.
	ImputeMean ImputeStrategy = "mean"
	// ImputeMedian is their median.
	ImputeMedian ImputeStrategy = "median"
	// ImputeMostFrequent is their mode. A tie goes to the least number, or the first text in sorted order.
	ImputeMostFrequent ImputeStrategy = "most_frequent"
	// ImputeConstant is the FillValue or FillCategory.
	ImputeConstant ImputeStrategy = "constant"
)

func (s SimpleImputer) fillText() string {
	return cmp.Or(s.FillCategory, numberText(s.FillValue), "missing_value")
}

func (s SimpleImputer) missingText() string {
	return cmp.Or(s.MissingCategory, numberText(s.MissingValue))
}

func numberText(v *float64) string {
	if v == nil {
		return ""
	}
	return strconv.FormatFloat(*v, 'f', -1, 64)
}

// SimpleImputerModel is the result of [SimpleImputer.Fit]. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type SimpleImputerModel struct {
	mapping
	settings   SimpleImputer
	statistics []float64
	indicated  []int
}

func (m *SimpleImputerModel) describe() estimator.Spec {
	s := &m.settings
	return estimator.Spec{
		Task: estimator.Encoding, Supports: estimator.OfRowSums &^ estimator.Weights, Accepts: query.AnyTable,
		Params: param.List{
			{Name: "strategy", Field: &s.Strategy, Default: ImputeMean, Choices: param.Words(ImputeMean, ImputeMedian, ImputeMostFrequent, ImputeConstant)},
			{Name: "fill_value", Field: &s.FillValue, Range: param.Finite, Also: param.OrNull()},
			{Name: "fill_category", Command: "fill_value", Field: &s.FillCategory, OmitDefault: true},
			{Name: "missing_values", Field: &s.MissingValue, Range: param.Finite, Also: param.OrNull()},
			{Name: "missing_category", Command: "missing_values", Field: &s.MissingCategory, OmitDefault: true},
			{Name: "add_indicator", Field: &s.AddIndicator},
			{Name: "keep_empty_features", Field: &s.KeepEmptyFeatures},
			param.IgnoredFlag("copy"),
		},
		State: []estimator.Attribute{
			estimator.Scalar("n_features_in", &m.cols).Hidden(),
			estimator.Vector("statistics", &m.statistics).Hidden(), estimator.Derived("statistics", m.shownStatistics),
			estimator.Stored(modelfile.BindInts("indicator_features", &m.indicated)), estimator.Derived("indicator_features", m.IndicatorFeatures),
		},
		Restore: m.restore,
	}
}

func (m *SimpleImputerModel) restore() error {
	if len(m.statistics) != m.cols {
		return fmt.Errorf("it has %d statistics for %d columns", len(m.statistics), m.cols)
	}
	for col, field := range m.columns() {
		switch v := m.statistics[col]; {
		case math.IsNaN(v):
		case math.IsInf(v, 0), field.Kind == schema.Category && (v != math.Trunc(v) || v < 0 || v >= float64(len(field.Categories))):
			return fmt.Errorf("column %.80q cannot be filled with %v", field.Name, v)
		}
	}
	if err := checkColumnList("indicator_features", m.indicated, m.cols); err != nil {
		return err
	}
	return m.finish()
}

// operands returns how to read each of the model's columns, with the value that marks a missing one.
func (m *SimpleImputerModel) operands() []ops.Operand {
	operands := hostmemory.Make[ops.Operand](m.cols)
	for col, field := range m.columns() {
		o, text := ops.Operand{Col: col}, m.settings.missingText()
		if code := slices.Index(field.Categories, text); code >= 0 && text != "" {
			o.Marked, o.Marker = true, float64(code)
		} else if field.Kind != schema.Category && m.settings.MissingValue != nil {
			o.Marked, o.Marker = true, *m.settings.MissingValue
		}
		operands[col] = o
	}
	return operands
}

func (m *SimpleImputerModel) finish() error {
	var features []ops.Feature
	var outputs []schema.Field
	columns, operands := m.columns(), m.operands()
	for col, field := range columns {
		filled := ops.Copy(operands[col])
		if filled.Fill = m.statistics[col]; math.IsNaN(filled.Fill) {
			continue
		}
		if field.Kind == schema.Boolean && filled.Fill != 0 && filled.Fill != 1 {
			field.Kind = schema.Number
		}
		features, outputs = hostmemory.Append(features, filled), hostmemory.Append(outputs, field)
	}
	for _, col := range m.indicated {
		features = append(features, ops.Feature{Kind: ops.IsMissing, Operand: operands[col], Width: 1})
		outputs = append(outputs, schema.Field{Name: "missingindicator_" + columns[col].Name, Kind: schema.Number, Width: 1})
	}
	return m.setFeatures(features, outputs)
}

// Statistics returns the value that fills each column. For a category that is its position in the model's Schema. It is
// NaN for a column that had no values and is dropped.
func (m *SimpleImputerModel) Statistics() []float64 { return slices.Clone(query.OrZero(m).statistics) }

// IndicatorFeatures returns the columns that have an indicator, in increasing order.
func (m *SimpleImputerModel) IndicatorFeatures() []int {
	return slices.Clone(query.OrZero(m).indicated)
}

// shownStatistics is Statistics with text for categories, and nil for NaN, which JSON lacks.
func (m *SimpleImputerModel) shownStatistics() []any {
	shown := hostmemory.Make[any](m.cols)
	for col, field := range m.columns() {
		switch v := m.statistics[col]; {
		case math.IsNaN(v):
		case field.Kind == schema.Category:
			shown[col] = field.Categories[int(v)]
		default:
			shown[col] = v
		}
	}
	return shown
}
