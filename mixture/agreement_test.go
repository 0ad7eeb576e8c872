package mixture_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/testranks"
	"github.com/gpuaccel/gpuaccel/memres"
	"github.com/gpuaccel/gpuaccel/mixture"
)

type answers struct {
	labels                   []int
	densities, probabilities []float64
}

func ask(ctx context.Context, t *testing.T, m *mixture.GaussianMixtureModel, x mat.Matrix) (a answers) {
	t.Helper()
	probabilities, err := m.PredictProba(ctx, x)
	require.NoError(t, err)
	a.probabilities = probabilities.RawMatrix().Data
	a.labels, err = m.Predict(ctx, x)
	require.NoError(t, err)
	a.densities, err = m.ScoreSamples(ctx, x)
	require.NoError(t, err)
	return a
}

// backEndsAgree fits on both, and holds one model's answers to the same bits on both and for single rows.
func backEndsAgree(t *testing.T, rows, cols, components int, single bool) {
	cpu, gpu, drawn := gputest.CPU(t), gputest.GPU(t), groups(rows, cols, components, 0.5)
	x := mat.Matrix(drawn)
	if single {
		x = inFloat32(t, drawn)
	}
	for _, form := range forms {
		t.Run(fmt.Sprintf("%d x %d in %d %s", rows, cols, components, form), func(t *testing.T) {
			settings := startingAt(form, firstRows(drawn, components), 2)
			settings.RegCovar = new(0.5)
			m := fit(gpu, t, settings, x)
			sameModel(t, fit(cpu, t, settings, x), m)
			want := ask(cpu, t, m, x)
			got := ask(gpu, t, m, x)
			require.True(t, slices.Equal(want.labels, got.labels) && slices.Equal(want.densities, got.densities) && slices.Equal(want.probabilities, got.probabilities),
				"the GPU's answers have other bits")
			assert.Equal(t, want.labels, m.Labels())
			for _, i := range []int{0, rows - 1} {
				row, probabilities := mat.Row(nil, i, x), make([]float64, components)
				density, err := m.ScoreSamplesRow(row)
				require.NoError(t, err)
				require.NoError(t, m.PredictProbaRow(probabilities, row))
				assert.Equal(t, want.densities[i], density) //nolint:testifylint // the same bits
				assert.Equal(t, want.probabilities[i*components:][:components], probabilities)
			}
		})
	}
}

func TestSmallShapesAgree(t *testing.T) {
	backEndsAgree(t, 33, 1, 2, false)
	backEndsAgree(t, 290, 2, 9, true)
	backEndsAgree(t, 50, 17, 3, false)
	backEndsAgree(t, 70, 70, 2, true)
	backEndsAgree(t, 40, 36, 1, true)
}

func TestLargeShapesAgree(t *testing.T) {
	gputest.RequireReal(t)
	backEndsAgree(t, 100_001, 64, 32, true)
	backEndsAgree(t, 300_000, 3, 8, false)
	backEndsAgree(t, 31_000, 2, 1100, true)
	backEndsAgree(t, 9000, 771, 3, false)
}

func TestSeveralPanelsOfCopiesGiveTheSameModel(t *testing.T) {
	const copies = 2300
	ctx, x := gputest.CPU(t), groups(31, 2, 3, 1)
	copied := mat.NewDense(31*copies, 2, slices.Repeat(x.RawMatrix().Data, copies))
	for _, form := range forms {
		settings := startingAt(form, firstRows(x, 3), 2)
		sameModel(t, fit(ctx, t, settings, x), fit(ctx, t, settings, copied))
	}
}

func TestEveryStartIsTheSameOnSeveralDevicesAndRanks(t *testing.T) {
	x, cuts := groups(60, 3, 3, 3), []int{0, 25, 25, 60}
	for _, init := range []mixture.Init{mixture.KMeans, mixture.KMeansPlusPlus, mixture.Random, mixture.RandomFromData} {
		t.Run(string(init), func(t *testing.T) {
			ctx, settings := gputest.CPU(t), mixture.GaussianMixture{NComponents: 3, InitParams: init, MaxIter: new(2), RegCovar: new(0.1), RandomState: 4}
			want, models := fit(ctx, t, settings, x), make([]*mixture.GaussianMixtureModel, 3)
			for _, err := range testranks.New(t, 3).Run(func(c data.Communicator) (err error) {
				var own mat.Matrix
				if start, end := cuts[c.Rank()], cuts[c.Rank()+1]; start < end {
					own = x.Slice(start, end, 0, 3)
				}
				models[c.Rank()], err = settings.Fit(ctx, own, data.WithCommunicator(c))
				return err
			}) {
				require.NoError(t, err)
			}
			sameModel(t, want, models[1])
			assert.Equal(t, want.Labels(), slices.Concat(models[0].Labels(), models[1].Labels(), models[2].Labels()))
			sameModel(t, want, fit(accel.WithDevices(gputest.GPU(t), 0, 0), t, settings, x))
		})
	}
}

func TestScarceMemoryNeverHoldsEveryResponsibility(t *testing.T) {
	const rows, components, limit = 2000, 24, 64 << 10
	ctx, x := gputest.GPU(t), groups(rows, 2, components, 30)
	settings := startingAt(mixture.Full, firstRows(x, components), 1)
	scarce := memres.WithResource(ctx, memres.Limit(memres.CurrentFor(ctx, 0), limit))
	want, got := fit(gputest.CPU(t), t, settings, x), fit(scarce, t, settings, x)
	sameModel(t, want, got)
	assert.Equal(t, want.Labels(), got.Labels())
}

func TestRowMethodsDoNotAllocate(t *testing.T) {
	gputest.SkipUnderRace(t) // which makes pools drop what they hold
	x := groups(40, 5, 2, 3)
	for _, form := range forms {
		m := fit(gputest.CPU(t), t, mixture.GaussianMixture{NComponents: 2, CovarianceType: form}, x)
		var dst [2]float64
		assert.Zero(t, testing.AllocsPerRun(3, func() {
			_, _ = m.PredictRow(x.RawRowView(0))
			_, _ = m.ScoreSamplesRow32([]float32{1, 2, 3, 4, 5})
			_ = m.PredictProbaRow(dst[:], x.RawRowView(1))
		}), form)
	}
}
