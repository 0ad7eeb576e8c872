package importer_test

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/ensemble/importer"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

// tolerance is the library's round-off: XGBoost adds in float32, and LightGBM in float64.
func (f fixture) tolerance() approx.Tolerance {
	if strings.HasPrefix(f.name, "xgboost") {
		return approx.Tolerance{Abs: 1e-6, Rel: 1e-6}
	}
	return approx.Tolerance{Abs: 1e-14, Rel: 1e-14}
}

func TestAnswersAreTheLibrarysOwn(t *testing.T) {
	for _, f := range fixtures(t) {
		t.Run(f.name, func(t *testing.T) {
			if f.Error != "" {
				_, err := read(f.content, importer.Options{})
				require.ErrorContains(t, err, f.Error)
				require.ErrorIs(t, err, errors.ErrUnsupported)
				require.ErrorIs(t, err, data.ErrInvalidInput)
			}
			if f.Kind == "" {
				return
			}
			f.check(t, saveAndLoad(t, mustRead(t, f.content, importer.Options{Categories: f.Categories})))
		})
	}
}

func (f fixture) check(t *testing.T, m estimator.Model) {
	ctx := gputest.CPU(t)
	_, classifies := m.(classifier)
	require.Equal(t, f.Kind == "classifier", classifies)
	if f.Records != nil {
		f.checkTable(ctx, t, m)
		f.checkRecords(ctx, t, m)
		return
	}
	f.checkRows(ctx, t, m)
	f.checkFloat32(ctx, t, m)
	f.checkExplanations(ctx, t, m)
}

func saveAndLoad(t require.TestingT, m estimator.Model) estimator.Model {
	saved, err := m.MarshalBinary()
	require.NoError(t, err)
	var loaded estimator.Model = new(estimators.ImportedRegressorModel)
	if _, ok := m.(classifier); ok {
		loaded = new(estimators.ImportedClassifierModel)
	}
	require.NoError(t, loaded.UnmarshalBinary(saved))
	return loaded
}

func (f fixture) checkRows(ctx context.Context, t *testing.T, m estimator.Model) {
	if f.Predict != nil {
		approx.Slices(t, f.Predict, predictions(ctx, t, m, f.rows()), f.tolerance(), "predictions")
	}
	c, ok := m.(classifier)
	if !ok {
		require.NotNil(t, f.Predict)
		return
	}
	if f.Margin != nil {
		scores, err := c.DecisionFunction(ctx, f.rows())
		require.NoError(t, err)
		approx.Slices(t, f.Margin, scores.RawMatrix().Data, f.tolerance(), "margins")
	}
	labels, err := c.Predict(ctx, f.rows())
	require.NoError(t, err)
	if f.Labels != nil {
		assert.Equal(t, []float64(f.Labels), reference.Numbers(labels))
	}
	for row, name := range f.Names {
		assert.Equal(t, name, c.ClassNames()[labels[row]])
	}
}

// checkFloat32 holds that rounding the rows changes no answer of XGBoost's, which rounds them itself.
func (f fixture) checkFloat32(ctx context.Context, t *testing.T, m estimator.Model) {
	if !strings.HasPrefix(f.name, "xgboost") {
		return
	}
	var rounded []float32
	for _, v := range f.Rows {
		rounded = append(rounded, float32(v))
	}
	x, err := data.FromSlice(len(rounded)/4, 4, rounded)
	require.NoError(t, err)
	approx.Slices(t, predictions(ctx, t, m, f.rows()), predictions(ctx, t, m, x), approx.Tolerance{}, "float32")
}

type explainer interface {
	FeatureImportances() []float64
	Contributions(context.Context, mat.Matrix) (*mat.Dense, error)
}

func (f fixture) checkExplanations(ctx context.Context, t *testing.T, m estimator.Model) {
	if f.Gains == nil {
		return
	}
	contributions, err := m.(explainer).Contributions(ctx, f.rows().Slice(0, 8, 0, 4))
	require.NoError(t, err)
	approx.Slices(t, f.Contributions, contributions.RawMatrix().Data, f.tolerance(), "contributions")
	if total := floats.Sum(f.Gains); total > 0 {
		floats.Scale(1/total, f.Gains)
	}
	approx.Slices(t, f.Gains, m.(explainer).FeatureImportances(), approx.Tolerance{Abs: 1e-6}, "importances")
}

// checkTable gives the records as named columns, in another order and so with other codes than in training.
func (f fixture) checkTable(ctx context.Context, t *testing.T, m estimator.Model) {
	var columns []data.NamedColumn
	for _, name := range slices.Sorted(maps.Keys(f.Records[0])) {
		texts, values := make([]string, len(f.Records)), slices.Repeat([]float64{math.NaN()}, len(f.Records))
		for row, record := range f.Records {
			switch v := record[name].(type) {
			case string:
				texts[row] = v
			case float64:
				values[row] = v
			case bool:
				values[row] = map[bool]float64{true: 1}[v]
			}
		}
		if slices.Max(texts) != "" {
			columns = append(columns, data.Column(name, texts))
		} else {
			columns = append(columns, data.Column(name, values))
		}
	}
	x, err := data.FromColumns(columns...)
	require.NoError(t, err)
	approx.Slices(t, f.Predict, predictions(ctx, t, m, x), f.tolerance(), "a table")
}

func (f fixture) checkRecords(ctx context.Context, t *testing.T, m estimator.Model) {
	server, err := estimators.NewRecordModel(m)
	require.NoError(t, err)
	for row, record := range f.Records {
		got, err := server.Predict(ctx, record)
		require.NoError(t, err)
		approx.Slices(t, f.Predict[row:row+1], got.Values, f.tolerance(), "record %v", record)
	}
}
