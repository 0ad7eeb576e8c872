package estimators_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

// centerer is an estimator as a third party would write one, with public packages alone. It subtracts
// each column's weighted mean.
type centerer struct{}

// centererModel saves itself as JSON, which is not the library's format.
type centererModel struct{ means []float64 }

func (centerer) Fit(_ context.Context, x mat.Matrix, opts ...data.FitOption) (*centererModel, error) {
	options, model := data.Options(opts...), new(centererModel)
	_, cols := x.Dims()
	for col := range cols {
		model.means = append(model.means, stat.Mean(mat.Col(nil, col, x), options.Weights))
	}
	options.Report("centring", 1, 1)
	return model, nil
}

func (m *centererModel) Transform(_ context.Context, x mat.Matrix) (*data.Matrix, error) {
	var centered mat.Dense
	centered.Apply(func(_, col int, v float64) float64 { return v - m.means[col] }, x)
	return data.FromMatrix(&centered)
}

func (m *centererModel) MarshalBinary() ([]byte, error)    { return json.Marshal(m.means) }
func (m *centererModel) UnmarshalBinary(text []byte) error { return json.Unmarshal(text, &m.means) }

var twoRows = mat.NewDense(2, 2, []float64{0, 8, 4, 0})

func TestAThirdPartysEstimatorReadsItsOptionsInAPipeline(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		var reports []data.Progress
		model := fit(ctx, t, estimators.Pipe(centerer{}, estimators.MinMaxScaler{}), twoRows,
			data.WithWeights([]float64{1, 3}), data.WithProgress(func(p data.Progress) { reports = append(reports, p) }))
		assert.Equal(t, []float64{3, 2}, model.First().means)
		assert.Equal(t, []float64{-3, -2}, model.Last().DataMin())
		assert.Contains(t, reports, data.Progress{Stage: "centring", Done: 1, Total: 1})
	})
}

func TestAThirdPartysModelLoadsByItsType(t *testing.T) {
	path, model := filepath.Join(t.TempDir(), "model"), fit(gputest.CPU(t), t, centerer{}, twoRows)
	require.NoError(t, estimators.Save(path, model))
	assert.Equal(t, []float64{2, 4}, load[*centererModel](t, path).means)
	_, err := estimators.Load[estimators.Model](path)
	assert.ErrorIs(t, err, estimators.ErrNotAModelFile)
	assert.ErrorContains(t, err, "ensemble/importer")
}

// labelledScaler embeds one of the library's models, and saves it after a label of its own.
type labelledScaler struct{ estimators.MinMaxScalerModel }

func (m *labelledScaler) UnmarshalBinary(file []byte) error {
	return m.MinMaxScalerModel.UnmarshalBinary(bytes.TrimPrefix(file, []byte("label")))
}

func TestAThirdPartysModelMayEmbedOneOfOurs(t *testing.T) {
	file, err := fit(gputest.CPU(t), t, estimators.MinMaxScaler{}, twoRows).MarshalBinary()
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "model")
	require.NoError(t, os.WriteFile(path, append([]byte("label"), file...), 0o600))
	assert.Equal(t, []float64{4, 8}, load[*labelledScaler](t, path).DataMax())
}

func TestAPipelineWithAThirdPartysStepLoadsOnlyByItsType(t *testing.T) {
	t.Run("first", func(t *testing.T) {
		loadsOnlyByType(t, "first", estimators.Pipe(centerer{}, estimators.MinMaxScaler{}))
	})
	t.Run("last", func(t *testing.T) { loadsOnlyByType(t, "last", estimators.Pipe(estimators.MinMaxScaler{}, centerer{})) })
}

func loadsOnlyByType[T estimators.Transformer, M any](t *testing.T, position string, pipeline estimators.Pipeline[T, M]) {
	ctx, path := gputest.CPU(t), filepath.Join(t.TempDir(), "model")
	model := fit(ctx, t, pipeline, twoRows)
	require.NoError(t, estimators.Save(path, model))
	loaded := load[*estimators.PipelineModel[T, M]](t, path)
	approx.Slices(t, reference.Elements(transform(ctx, t, model, twoRows)), reference.Elements(transform(ctx, t, loaded, twoRows)), approx.Tolerance{})

	_, err := estimators.Load[estimators.Model](path)
	assert.ErrorIs(t, err, estimators.ErrNotAModelFile)
	assert.ErrorContains(t, err, "its "+position+" step is a *estimators_test.centererModel")
}
