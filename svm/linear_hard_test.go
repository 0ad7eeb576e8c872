package svm_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/svm"
)

func linearColumn(values ...float64) mat.Matrix { return mat.NewDense(len(values), 1, values) }

func TestLinearKnownAnswers(t *testing.T) {
	pair := linearData{x: linearColumn(-1, 1), labels: []int{0, 1}}
	for name, c := range map[string]struct {
		linearData
		settings any
		want     []float64 // the coefficient and the intercept
	}{
		"squared hinge":  {pair, svm.LinearSVC{}, []float64{0.8, 0}},
		"soft margin":    {pair, svm.LinearSVC{Loss: svm.HingeLoss, C: 0.1}, []float64{0.2, 0}},
		"hard margin":    {pair, svm.LinearSVC{Loss: svm.HingeLoss, C: 1e300}, []float64{1, 0}},
		"l1":             {pair, svm.LinearSVC{Penalty: svm.L1}, []float64{0.75, 0}},
		"l1 drops all":   {pair, svm.LinearSVC{Penalty: svm.L1, C: 0.1}, []float64{0, 0}},
		"tiny C":         {pair, svm.LinearSVC{Loss: svm.HingeLoss, C: 1e-300}, []float64{0, 0}},
		"equal rows":     {linearData{x: linearColumn(0, 0, 0, 0), labels: []int{1, 1, 1, 0}}, svm.LinearSVC{Loss: svm.HingeLoss}, []float64{0, 1}},
		"one row":        {linearData{x: linearColumn(2), targets: []float64{5}}, svm.LinearSVR{C: 10}, []float64{2, 1}},
		"zero targets":   {linearData{x: linearColumn(1, 2), targets: []float64{0, 0}}, svm.LinearSVR{}, []float64{0, 0}},
		"inside a tube":  {linearData{x: linearColumn(1, 2), targets: []float64{1, -1}}, svm.LinearSVR{Epsilon: 2}, []float64{0, 0}},
		"median":         {linearData{x: linearColumn(0, 0, 0, 0, 0), targets: []float64{1, 2, 3, 50, 900}}, svm.LinearSVR{C: 100, Tol: new(1e-6)}, []float64{0, 3}},
		"an exact line":  {linearData{x: linearColumn(1, 2, 3, 4), targets: []float64{5, 9, 13, 17}}, svm.LinearSVR{C: 1e12}, []float64{4, 1}},
		"a stray target": {linearData{x: linearColumn(1, 2, 3, 4, 5), targets: []float64{5, 9, 500, 17, 21}}, svm.LinearSVR{C: 1e6, Tol: new(1e-6)}, []float64{4, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
				skipLinearOnStandIn(t, false)
				approx.Slices(t, c.want, linearVariables(c.fit(ctx, t, c.settings)), approx.Tolerance{Abs: 1e-7})
			})
		})
	}
}

// With a huge C the penalty hardly matters, so the columns' units and offsets must not change the objective.
func TestLinearFitsOfUnscaledColumnsConverge(t *testing.T) {
	plain := drawLinear(300, 6, 2, 1)
	unscaled, x := plain, mat.DenseCopyOf(plain.x)
	units, offsets := []float64{1e9, 1e-3, 1, 1e4, 1, 1}, []float64{1.7e12, 0, 1e6, 0, 0, -2000}
	x.Apply(func(_, col int, v float64) float64 { return v*units[col] + offsets[col] }, x)
	unscaled.x = x
	for name, settings := range eachLinearLoss(1e22) {
		if name == "tube" { // which has no intercept to absorb the offsets
			continue
		}
		t.Run(name, func(t *testing.T) {
			want := plain.objective(plain.fit(gputest.CPU(t), t, settings))
			gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
				skipLinearOnStandIn(t, false)
				assert.InEpsilon(t, want, unscaled.objective(unscaled.fit(ctx, t, settings)), 1e-7)
			})
		})
	}
}

func TestAnyHugeCGivesTheHardMargin(t *testing.T) {
	ctx := gputest.CPU(t)
	for _, d := range []linearData{drawLinear(200, 5, 2, 1), drawLinear(30, 50, 2, 1)} {
		for row := range d.labels {
			if d.labels[row] = 0; d.x.At(row, 0)+d.x.At(row, 1) > 0.1 {
				d.labels[row] = 1
			}
		}
		for _, settings := range []svm.LinearSVC{{}, {Loss: svm.HingeLoss}, {Penalty: svm.L1}} {
			settings.C = 1e8
			want := linearVariables(d.fit(ctx, t, settings))
			for _, settings.C = range []float64{1e12, 1e18, 1e300} {
				approx.Slices(t, want, linearVariables(d.fit(ctx, t, settings)), approx.Tolerance{Abs: 1e-4 * floats.Norm(want, 2)})
			}
		}
	}
}

// The dual method never meets a limit here, so it takes the same steps under any such C.
func TestAHugeCDoesNotSlowTheDualMethod(t *testing.T) {
	ctx, d := gputest.CPU(t), drawLinear(100, 2000, 2, 0.01).sparse(t)
	want, got := d.fit(ctx, t, svm.LinearSVC{Loss: svm.HingeLoss, C: 1e5}), d.fit(ctx, t, svm.LinearSVC{Loss: svm.HingeLoss, C: 1e12})
	assert.Equal(t, want.NIter(), got.NIter())
	assert.Equal(t, linearVariables(want), linearVariables(got))
	for row, label := range d.labels {
		if d.weights[row] > 0 {
			score := floats.Dot(mat.Row(nil, row, d.x), got.Coef().RawRowView(0)) + got.Intercept()[0]
			assert.Greater(t, float64(2*label-1)*score, 1-1e-6)
		}
	}
}

func TestLinearFitsOfRepeatedAndConstantColumnsConverge(t *testing.T) {
	d := drawLinear(200, 3, 2, 1)
	var x mat.Dense
	x.Augment(d.x, mat.NewDense(200, 2, slices.Repeat([]float64{0, 7}, 200)))
	twice := new(mat.Dense)
	twice.Augment(&x, d.x)
	repeated := d
	repeated.x = twice
	for name, settings := range eachLinearLoss(1e12) {
		if name != "tube" {
			ctx := gputest.CPU(t)
			assert.InEpsilon(t, d.objective(d.fit(ctx, t, settings)), repeated.objective(repeated.fit(ctx, t, settings)), 1e-7, name)
		}
	}
}

func TestAnOutlierOnItsOwnSideChangesNoLinearClassifier(t *testing.T) {
	for _, rows := range []int{200, 50_000} {
		d := drawLinear(rows, 20, 2, 1)
		d.weights = nil
		for _, far := range []float64{1e6, 1e20} {
			for _, settings := range []svm.LinearSVC{{}, {Loss: svm.HingeLoss}, {Penalty: svm.L1}} {
				ctx, with, x := gputest.CPU(t), d, new(mat.Dense)
				want := d.fit(ctx, t, settings)
				outlier := mat.NewDense(1, 20, nil)
				outlier.Set(0, 0, math.Copysign(far, want.Coef().At(0, 0)))
				x.Stack(d.x, outlier)
				with.x, with.labels = x, append(slices.Clip(d.labels), 1)
				assert.InEpsilon(t, d.objective(want), with.objective(with.fit(ctx, t, settings)), 1e-7, "%d rows, at %v, %v", rows, far, settings)
			}
		}
	}
}

func TestAHeavyRowOnItsOwnSideChangesNoLinearClassifier(t *testing.T) {
	ctx, d := gputest.CPU(t), drawLinear(60, 3, 2, 1)
	for _, settings := range []svm.LinearSVC{{}, {Loss: svm.HingeLoss}, {Penalty: svm.L1}} {
		want := d.fit(ctx, t, settings)
		with, x := d, new(mat.Dense)
		x.Stack(d.x, mat.NewDense(1, 3, floats.ScaleTo(make([]float64, 3), 20, want.Coef().RawRowView(0))))
		with.x, with.labels, with.weights = x, append(slices.Clip(d.labels), 1), append(slices.Clip(d.weights), 1e12)
		assert.InEpsilon(t, d.objective(want), with.objective(with.fit(ctx, t, settings)), 1e-7, "%v", settings)
	}
}

func TestLinearFitsAlwaysEnd(t *testing.T) {
	cancer := linearData{x: reference.Dataset(t, "breast_cancer_X.npy")}
	for _, y := range reference.Elements(reference.Dataset(t, "breast_cancer_y.npy")) {
		cancer.labels, cancer.targets = append(cancer.labels, int(y)), append(cancer.targets, y)
	}
	ctx := gputest.CPU(t)
	for name, settings := range eachLinearLoss(1e10) {
		t.Run(name, func(t *testing.T) {
			cancer.fit(ctx, t, settings)
			cancelled, cancel := context.WithCancel(ctx)
			_, err := cancer.try(cancelled, settings, data.WithProgress(func(data.Progress) { cancel() }))
			require.ErrorIs(t, err, context.Canceled)
		})
	}
	treatAsLarge(t)
	model, err := cancer.sparse(t).try(ctx, svm.LinearSVC{Loss: svm.HingeLoss, C: 1e10, MaxIter: 50})
	require.NoError(t, err)
	assert.False(t, model.Converged())
	assert.Equal(t, 50, model.NIter())
}

func TestLinearRefusals(t *testing.T) {
	ctx, x := gputest.CPU(t), linearColumn(1, 2, 3)
	for want, c := range map[string]struct {
		linearData
		settings any
	}{
		`"squared_hinge" with the penalty "l1"`: {linearData{x: x, labels: []int{0, 1, 1}}, svm.LinearSVC{Penalty: svm.L1, Loss: svm.HingeLoss}},
		"epsilon_insensitive":                   {linearData{x: x, targets: []float64{0, 1, 1}}, svm.LinearSVR{Loss: svm.HingeLoss}},
		"at least 2 classes":                    {linearData{x: x, labels: []int{0, 1, 1}, weights: []float64{0, 1, 1}}, svm.LinearSVC{}},
		"NaN":                                   {linearData{x: x, targets: []float64{0, math.NaN(), 1}}, svm.LinearSVR{}},
	} {
		_, err := c.try(ctx, c.settings)
		require.ErrorIs(t, err, data.ErrInvalidInput)
		require.ErrorContains(t, err, want)
	}
}

func TestLinearModelsFittedElsewhere(t *testing.T) {
	classifier, err := svm.NewLinearSVCModel([]int{3, 8}, mat.NewDense(1, 2, []float64{1, -1}), []float64{0.5})
	require.NoError(t, err)
	label, err := classifier.PredictRow([]float64{1, 1})
	require.NoError(t, err)
	assert.Equal(t, 8, label)
	regressor, err := svm.NewLinearSVRModel(mat.NewDense(1, 2, []float64{1, -1}), nil)
	require.NoError(t, err)
	value, err := regressor.PredictRow([]float64{5, 1})
	require.NoError(t, err)
	assert.InDelta(t, 4, value, 0)

	_, err = svm.NewLinearSVCModel([]int{1, 2, 3}, mat.NewDense(1, 2, nil), nil)
	require.ErrorContains(t, err, "number of rows in coef")
	_, err = svm.NewLinearSVRModel(mat.NewDense(1, 1, []float64{math.Inf(1)}), nil)
	require.ErrorIs(t, err, data.ErrInvalidInput)
}
