package estimators_test

import (
	"context"
	"errors"
	"math"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

type calibration = estimators.CalibratedClassifierCV

func TestCalibratedRowsMatchBatches(t *testing.T) {
	ctx := gputest.CPU(t)
	for _, classes := range []int{2, 3} {
		for family, method := range map[string]estimators.CalibrationMethod{"logistic": estimators.SigmoidCalibration, "neighbors": estimators.IsotonicCalibration} {
			x, y := overlapping(t, 40, classes)
			model := fitSupervised(ctx, t, calibration{Estimator: referenceClassifiers[family], Method: method}, x, y)
			row, row32, query := []float64{0.75, -0.5}, []float32{0.75, -0.5}, mat.NewDense(1, 2, []float64{0.75, -0.5})
			labels, labelsErr := model.Predict(ctx, query)
			proba, probaErr := model.PredictProba(ctx, query)
			scores, err := model.DecisionFunction(ctx, query)
			require.NoError(t, errors.Join(labelsErr, probaErr, err))
			_, outputs := scores.Dims()
			p, p32, z, z32, got := make([]float64, classes), make([]float64, classes), make([]float64, outputs), make([]float64, outputs), make([]int, 2)
			allocations := testing.AllocsPerRun(5, func() {
				var err32 error
				got[0], err = model.PredictRow(row)
				got[1], err32 = model.PredictRow32(row32)
				err = errors.Join(err, err32, model.PredictProbaRow(p, row), model.PredictProbaRow32(p32, row32),
					model.DecisionFunctionRow(z, row), model.DecisionFunctionRow32(z32, row32))
			})
			require.NoError(t, err)
			if !poolsDrop() {
				assert.Zero(t, allocations, family)
			}
			assert.Equal(t, []int{labels[0], labels[0]}, got)
			assert.Equal(t, [][]float64{proba.RawRowView(0), proba.RawRowView(0), scores.RawRowView(0), scores.RawRowView(0)}, [][]float64{p, p32, z, z32})
			assert.ErrorIs(t, model.PredictProbaRow(p[1:], row), data.ErrInvalidInput)
			assert.ErrorIs(t, model.PredictProbaRow(p, []float64{1, math.NaN()}), data.ErrInvalidInput)
		}
	}
}

func TestACalibratedModelKeepsItsNamesThroughAFile(t *testing.T) {
	plain, y := withRareClass(t, 3)
	ctx, x, path := gputest.CPU(t), named(plain, "signal", "noise"), filepath.Join(t.TempDir(), "model")
	swapped, err := data.FromMatrix(mat.NewDense(1, 2, []float64{plain.At(0, 1), plain.At(0, 0)}))
	require.NoError(t, err)
	pipeline := estimators.Any(estimators.PipeSupervised(estimators.StandardScaler{}, estimators.LogisticRegression{}))
	for _, method := range []estimators.CalibrationMethod{estimators.SigmoidCalibration, estimators.IsotonicCalibration} {
		model := fitSupervised(ctx, t, calibration{Estimator: pipeline, Method: method}, x, y, estimators.WithClassNames([]string{"a", "b", "c"}))
		require.NoError(t, estimators.Save(path, model))
		loaded := load[estimators.Model](t, path).(*estimators.CalibratedClassifierCVModel)
		assert.Equal(t, readFile(t, path), marshal(t, load[*estimators.CalibratedClassifierCVModel](t, path)))
		assert.Equal(t, []string{"signal", "noise"}, loaded.FeatureNamesIn())
		assert.Equal(t, []string{"a", "b", "c"}, loaded.ClassNames())
		want, wantErr := model.PredictProba(ctx, x)
		got, err := loaded.PredictProba(ctx, named(swapped, "noise", "signal"))
		require.NoError(t, errors.Join(wantErr, err))
		approx.Slices(t, want.RawRowView(0), reference.Elements(got), approx.Tolerance{})
		assert.Error(t, loaded.UnmarshalBinary(readFile(t, path)), "a fitted model never changes")
	}
}

func TestADamagedCalibratedFileIsRefused(t *testing.T) {
	x, y := overlapping(t, 30, 2)
	file := marshal(t, fitSupervised(gputest.CPU(t), t, estimators.LogisticRegression{}, x, y))
	type parts struct {
		method                         string
		classes, fileSizes, curveSizes []int
		curves                         []float64
	}
	unmarshal := func(damage func(*parts)) error {
		p := parts{"isotonic", []int{0, 1}, []int{len(file)}, []int{0, 4}, []float64{-1, 1, 0, 1}}
		damage(&p)
		encoded, err := modelfile.Encode(modelfile.Contents{
			Estimator: "CalibratedClassifierCV", Params: map[string]string{"method": p.method}, Attributes: map[string]bool{"decision_function": true},
			Arrays: []modelfile.Array{
				modelfile.BindInts("classes", &p.classes), modelfile.BindInts("estimator_sizes", &p.fileSizes),
				modelfile.BindInts("curve_sizes", &p.curveSizes), modelfile.Bind("curves", &p.curves), modelfile.Bind("estimators", &file),
			},
		})
		require.NoError(t, err)
		return new(estimators.CalibratedClassifierCVModel).UnmarshalBinary(encoded)
	}
	require.NoError(t, unmarshal(func(*parts) {}))
	for name, damage := range map[string]func(*parts){
		"unknown method":  func(p *parts) { p.method = "spline" },
		"long sigmoid":    func(p *parts) { p.method = "sigmoid" },
		"other classes":   func(p *parts) { p.classes[1] = 5 },
		"no classes":      func(p *parts) { p.classes = nil },
		"negative size":   func(p *parts) { p.fileSizes[0] = -1 },
		"missing curve":   func(p *parts) { p.curveSizes = []int{4} },
		"odd curve":       func(p *parts) { p.curveSizes[1], p.curves = 3, p.curves[:3] },
		"falling curve":   func(p *parts) { p.curves[0] = 2 },
		"NaN":             func(p *parts) { p.curves[0] = math.NaN() },
		"probability > 1": func(p *parts) { p.curves[3] = 2 },
	} {
		assert.ErrorIs(t, unmarshal(damage), estimators.ErrDamagedFile, name)
	}
}

// poolsDrop reports whether this is a build with the race detector, in which a sync.Pool forgets things at random.
func poolsDrop() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// foreign is a classifier from outside the library.
type foreign struct {
	*estimators.LogisticRegressionModel
}

func (foreign) Fit(ctx context.Context, x mat.Matrix, y []int, opts ...data.FitOption) (foreign, error) {
	model, err := estimators.LogisticRegression{}.Fit(ctx, x, y, opts...)
	return foreign{model}, err
}

func (foreign) MarshalBinary() ([]byte, error) { return []byte("mine"), nil }

func TestCalibrationErrors(t *testing.T) {
	x, y := overlapping(t, 30, 2)
	ctx, logistic := gputest.CPU(t), referenceClassifiers["logistic"]
	for want, settings := range map[string]calibration{
		"Estimator is": {},
		"Method is":    {Estimator: logistic, Method: "platt"},
		"NSplits is 1": {Estimator: logistic, CV: estimators.KFold{NSplits: 1}},
		"CV is":        {Estimator: logistic, CV: estimators.KFold{NSplits: 2}, Splits: split(t, estimators.KFold{}, 30)},
		"row 30":       {Estimator: logistic, Splits: split(t, estimators.KFold{}, 31)},
		"no split has": {Estimator: logistic, Splits: []estimators.Split{{Train: []int{0}, Test: []int{1}}}},
	} {
		_, err := settings.Fit(ctx, x, y)
		assert.ErrorIs(t, err, data.ErrInvalidInput, want)
		assert.ErrorContains(t, err, want)
	}
	_, err := fitSupervised(ctx, t, calibration{Estimator: estimators.Any(foreign{})}, x, y).MarshalBinary()
	assert.ErrorContains(t, err, "would not load")
}
