package preprocessing

import (
	"context"
	"errors"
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

// OneHotEncoder is the settings for giving each category of each column an indicator of its own. Numbers are taken for
// categories too, and so is a missing value. The zero value is scikit-learn's default, but for SparseOutput.
type OneHotEncoder struct {
	_ [0]func()
	// Categories is nil, or lists those of each column in order. "" is a missing value, and must be last. A column with an
	// empty list gets those of its rows, sorted.
	Categories [][]string
	// Drop leaves out one indicator of a column, which the others imply. Empty keeps them all.
	Drop DropPolicy
	// HandleUnknown is UnknownError, UnknownIgnore or UnknownInfrequent. Empty means UnknownError.
	HandleUnknown UnknownPolicy
	// MinFrequency makes rare the categories that have fewer rows than this, or if it is below 1, less than this share of them.
	// A column's rare categories share its last indicator.
	MinFrequency float64
	// MaxCategories makes the least frequent categories rare, until a column has at most this many indicators before Drop.
	// Zero is no limit.
	MaxCategories int
	// SparseOutput says whether results are sparse. Nil makes them so if that is smaller, which the fit decides.
	SparseOutput *bool
}

// DropPolicy is which indicators a [OneHotEncoder] leaves out.
type DropPolicy string

// The policies.
const (
	DropFirst    DropPolicy = "first"     // the first of every column
	DropIfBinary DropPolicy = "if_binary" // the first of a column that has two
)

// OneHotEncoderModel is the result of [OneHotEncoder.Fit]. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type OneHotEncoderModel struct {
	categorical
	settings OneHotEncoder
	dropped  []int // the group that each column leaves out, in a model from scikit-learn whose drop listed categories
}

func (m *OneHotEncoderModel) describe() estimator.Spec {
	s := &m.settings
	return estimator.Spec{
		Task: estimator.Encoding, Supports: estimator.OfRowSums, Accepts: query.Missing | query.Categories,
		Params: slices.Concat(param.List{
			categoriesParam(&s.Categories),
			{Name: "drop", Field: &s.Drop, Choices: param.Words(DropFirst, DropIfBinary), Also: param.OrNull()},
			{Name: "handle_unknown", Field: &s.HandleUnknown, Default: UnknownError, Choices: param.Words(UnknownError, UnknownIgnore, UnknownInfrequent)},
		}, rarityParams(&s.MinFrequency, &s.MaxCategories), param.List{
			param.SparseOutput(&s.SparseOutput), param.OnlyDefault("dtype", "float64"), param.OnlyDefault("feature_name_combiner", "concat"),
		}),
		State: m.state(
			estimator.Derived("categories", m.Categories), estimator.Derived("infrequent_categories", m.InfrequentCategories),
			estimator.Derived("feature_names_out", m.FeatureNamesOut), estimator.Stored(modelfile.BindInts("drop_idx", &m.dropped)),
		),
		Restore: m.finish,
	}
}

func (m *OneHotEncoderModel) plan(_ context.Context, p estimator.Problem) (transformer.Plan, error) {
	return m.planFind(p, m.settings.Categories, m.settings.HandleUnknown, m.finish), nil
}

func (m *OneHotEncoderModel) finish() error {
	fields, err := m.restore(m.rarity(m.settings.MinFrequency, m.settings.MaxCategories).Group)
	if err != nil {
		return err
	}
	var features []ops.Feature
	var outputs []schema.Field
	for col := range m.grouped {
		if m.dropped != nil && (len(m.dropped) != m.cols || !m.grouped[col].MoveFirst(m.dropped[col])) {
			return errors.New("drop_idx must have a frequent category of each column")
		}
		g, dropped := m.grouped[col], 0
		if m.dropped != nil || m.settings.Drop == DropFirst || m.settings.Drop == DropIfBinary && g.Groups == 2 {
			dropped = 1
		}
		features = append(features, g.OneHot(dropped, m.settings.HandleUnknown == UnknownError, m.groupOfUnseen(&g)))
		outputs = hostmemory.Append(outputs, g.Outputs(&fields[col])[dropped:]...)
	}
	m.chooseLayout(features, m.settings.SparseOutput)
	return m.setFeatures(features, outputs)
}

func (m *OneHotEncoderModel) groupOfUnseen(g *categories.Grouped) int {
	if m.settings.HandleUnknown == UnknownInfrequent {
		return g.Rare
	}
	return noGroup
}

// InfrequentCategories returns the rare categories of each column.
func (m *OneHotEncoderModel) InfrequentCategories() [][]string {
	return query.OrZero(m).texts(categories.Grouped.Infrequent)
}

// InverseTransform returns the table that x encodes, as float64 on the host. Each column gets the category of its greatest
// indicator. Zeros are the dropped category, or else a missing value if unseen categories give zeros. Rare categories come back as
// "infrequent_sklearn".
func (m *OneHotEncoderModel) InverseTransform(ctx context.Context, x mat.Matrix) (*data.Matrix, error) {
	m = query.OrZero(m)
	return m.invert(ctx, "OneHotEncoder.InverseTransform", x, func(g *categories.Grouped, outputs []float64) (int, bool) {
		dropped := g.Groups - len(outputs)
		switch {
		case slices.ContainsFunc(outputs, func(v float64) bool { return v != 0 }):
			position, ok := greatest(outputs)
			return dropped + position, ok
		case dropped > 0:
			return 0, true
		default:
			return noGroup, m.settings.HandleUnknown != UnknownError && m.groupOfUnseen(g) == noGroup
		}
	})
}
