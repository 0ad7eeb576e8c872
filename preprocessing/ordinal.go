package preprocessing

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/preprocessing/internal/categories"
)

// OrdinalEncoder is the settings for numbering the categories of each column from 0. Numbers are taken for categories too.
// The zero value is scikit-learn's default.
type OrdinalEncoder struct {
	_ [0]func()
	// Categories is nil, or lists those of each column in order. "" is a missing value, and must be last. A column with an
	// empty list gets those of its rows, sorted.
	Categories [][]string
	// HandleUnknown is UnknownError or UnknownUseValue. Empty means UnknownError. A missing value is unknown too, if its
	// column had none in the fit.
	HandleUnknown UnknownPolicy
	// UnknownValue is what UnknownUseValue gives. It must not be the number of a category. Nil means NaN, a missing value.
	UnknownValue *int
	// EncodedMissingValue is what a missing value becomes. It must not be the number of a category. Nil leaves it missing.
	EncodedMissingValue *int
	// MinFrequency makes rare the categories that have fewer rows than this, or if it is below 1, less than this share of them.
	// A column's rare categories share its last number.
	MinFrequency float64
	// MaxCategories makes the least frequent categories rare, until a column has at most this many numbers. Zero is no limit.
	MaxCategories int
}

// OrdinalEncoderModel is the result of [OrdinalEncoder.Fit]. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type OrdinalEncoderModel struct {
	categorical
	settings OrdinalEncoder
	numbered []int // the columns whose missing value is a category like any other, as None is in a model from scikit-learn
}

// exactInFloat32 is the integers that a result of either precision holds.
var exactInFloat32 = param.Between(-1<<24, 1<<24)

func (m *OrdinalEncoderModel) describe() estimator.Spec {
	s, orNaN := &m.settings, append(param.OrNull(), param.Spelling{JSON: "nan"})
	return estimator.Spec{
		Task: estimator.Encoding, Supports: estimator.OfRowSums, Accepts: query.Missing | query.Categories,
		Params: slices.Concat(param.List{
			categoriesParam(&s.Categories),
			{Name: "handle_unknown", Field: &s.HandleUnknown, Default: UnknownError, Choices: param.Words(UnknownError, UnknownUseValue)},
			{Name: "unknown_value", Field: &s.UnknownValue, Range: exactInFloat32, Also: orNaN},
			{Name: "encoded_missing_value", Field: &s.EncodedMissingValue, Range: exactInFloat32, Also: orNaN},
			param.OnlyDefault("dtype", "float64"),
		}, rarityParams(&s.MinFrequency, &s.MaxCategories)),
		State: m.state(
			estimator.Derived("categories", m.Categories), estimator.Derived("infrequent_categories", m.InfrequentCategories),
			estimator.Stored(modelfile.BindInts("missing_numbered", &m.numbered)),
		),
		Resolve: func(context.Context, int) error {
			if s.UnknownValue != nil && s.HandleUnknown != UnknownUseValue {
				return &data.SettingError{Field: "HandleUnknown", Value: s.HandleUnknown, Want: fmt.Sprintf("%q where UnknownValue is set", UnknownUseValue)}
			}
			return nil
		},
		Restore: m.finish,
	}
}

func (m *OrdinalEncoderModel) plan(_ context.Context, p estimator.Problem) (transformer.Plan, error) {
	return m.planFind(p, m.settings.Categories, m.settings.HandleUnknown, m.finish), nil
}

func (m *OrdinalEncoderModel) finish() error {
	s, rarity := &m.settings, m.rarity(m.settings.MinFrequency, m.settings.MaxCategories)
	fields, err := m.restore(func(c categories.Column) categories.Grouped {
		if slices.Contains(m.numbered, c.Col) {
			return rarity.Group(c)
		}
		g := rarity.Group(c.Present()) // a missing value is in no group, and so is never rare
		g.Column = c
		return g
	})
	if err = cmp.Or(err, checkColumnList("missing_numbered", m.numbered, m.cols)); err != nil {
		return err
	}
	unknown, missing := ops.Refused, numberOrNaN(s.EncodedMissingValue)
	if s.HandleUnknown == UnknownUseValue {
		unknown = numberOrNaN(s.UnknownValue)
	}
	features := hostmemory.Make[ops.Feature](m.cols)
	for col, g := range m.grouped {
		want := fmt.Sprintf("outside 0 to %d, which number the categories of column %.80q", g.Groups-1, fields[col].Name)
		if isGroup(unknown, &g) {
			return &data.SettingError{Field: "UnknownValue", Value: unknown, Want: want}
		}
		if isGroup(missing, &g) && len(g.Group) < len(g.Values) {
			return &data.SettingError{Field: "EncodedMissingValue", Value: missing, Want: want}
		}
		features[col] = g.Ordinal(missing, unknown)
	}
	return m.setFeatures(features, numbersNamedAs(fields))
}

func numberOrNaN(n *int) float64 {
	if n == nil {
		return math.NaN()
	}
	return float64(*n)
}

func isGroup(v float64, g *categories.Grouped) bool {
	return v >= 0 && v < float64(g.Groups) && v == math.Trunc(v)
}

func numbersNamedAs(fields []schema.Field) []schema.Field {
	return schema.OfNumbers((&schema.Schema{Fields: fields}).Names()).Fields
}

// InfrequentCategories returns the rare categories of each column.
func (m *OrdinalEncoderModel) InfrequentCategories() [][]string {
	return query.OrZero(m).texts(categories.Grouped.Infrequent)
}

// InverseTransform returns the table that x encodes, as float64 on the host. UnknownValue comes back as a missing value, and
// rare categories as "infrequent_sklearn".
func (m *OrdinalEncoderModel) InverseTransform(ctx context.Context, x mat.Matrix) (*data.Matrix, error) {
	m = query.OrZero(m)
	return m.invert(ctx, "OrdinalEncoder.InverseTransform", x, func(g *categories.Grouped, outputs []float64) (int, bool) {
		v := outputs[0]
		if isGroup(v, g) {
			return int(v), true
		}
		return noGroup, math.IsNaN(v) || v == numberOrNaN(m.settings.UnknownValue) || v == numberOrNaN(m.settings.EncodedMissingValue)
	})
}
