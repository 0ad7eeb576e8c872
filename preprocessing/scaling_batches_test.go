package preprocessing_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testranks"
	"github.com/gpuaccel/gpuaccel/internal/testing/transformertest"
	"github.com/gpuaccel/gpuaccel/preprocessing"
)

type partialFitter[P any] interface {
	transformertest.Settings[P]
	PartialFit(context.Context, P, mat.Matrix, ...data.FitOption) (P, error)
}

// hardBatches has a large offset, a column that is constant at first, one that is only rounding, and one of few values that are not zero.
// With gaps, the first column is missing at first, and the second now and then.
func hardBatches(gaps bool) [][]float64 {
	rows := transformertest.Rows(24, 4)
	for i, row := range rows {
		row[0], row[2], row[3] = row[0]+1e12, 0.3+5e-17*float64(i%2), row[3]*float64(i%7/6)
		if i < 10 {
			row[1] = 5
		}
		if gaps && i < 6 {
			row[0] = math.NaN()
		}
		if gaps && i%5 == 4 {
			row[1] = math.NaN()
		}
	}
	return rows
}

// checkBatches saves and loads the model after each batch. Those with gaps have names, and every other one has its columns reversed.
func checkBatches[M any, P transformertest.Model[M]](ctx context.Context, t *testing.T, settings partialFitter[P], attributes func(P) []float64) {
	for _, c := range []struct {
		size                              int
		gaps, weighted, sparse, isFloat32 bool
	}{{size: 1}, {size: 1, weighted: true}, {size: 5, gaps: true, weighted: true}, {size: 2, gaps: true, sparse: true}, {size: 7, sparse: true, isFloat32: true}} {
		rows, weights := hardBatches(c.gaps), slices.Repeat([]float64{1}, 24)
		if c.weighted {
			weights = slices.Repeat([]float64{0.5, 0, 3, 1e3}, 6)
		}
		table := func(rows [][]float64, order ...int) *data.Matrix {
			names, picked := make([]string, len(order)), make([][]float64, len(rows))
			for j, col := range order {
				names[j] = string(rune('a' + col))
				for i, row := range rows {
					picked[i] = append(picked[i], row[col])
				}
			}
			x := reference.InPrecision(t, picked, c.isFloat32)
			if c.sparse {
				x = matrix.Wrap[data.Matrix](matrix.OnHostCSR(matrix.Of(x).OnHost().CSR()))
			}
			if c.gaps {
				x, _ = data.NameColumns(x, names...)
			}
			return x
		}
		want, err := settings.Fit(ctx, table(rows, 0, 1, 2, 3), data.WithWeights(weights))
		require.NoError(t, err)
		var m P
		for first := 0; first < len(rows); first += c.size {
			end, order := min(first+c.size, len(rows)), []int{0, 1, 2, 3}
			if c.gaps && first/c.size%2 == 1 {
				slices.Reverse(order)
			}
			m, err = settings.PartialFit(ctx, m, table(rows[first:end], order...), data.WithWeights(weights[first:end]))
			require.NoError(t, err, "%+v", c)
			file, err := m.MarshalBinary()
			require.NoError(t, err)
			m = new(M)
			require.NoError(t, m.UnmarshalBinary(file))
		}
		approx.Slices(t, attributes(want), attributes(m), approx.Tolerance{Abs: 1e-30, Rel: 1e-13}, "%+v", c)

		same, err := settings.PartialFit(ctx, m, mat.NewDense(1, 4, []float64{0, 0, math.Inf(1), 0}))
		assert.ErrorContains(t, err, ".PartialFit: X has +Inf at row 0, column 2")
		assert.Same(t, m, same)
	}
}

func TestBatchesGiveTheScalerOfOneFit(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		checkBatches(ctx, t, preprocessing.StandardScaler{}, func(m *preprocessing.StandardScalerModel) []float64 {
			return slices.Concat(m.Mean(), m.Var(), m.Scale(), []float64{m.NSamplesSeen()})
		})
		checkBatches(ctx, t, preprocessing.MinMaxScaler{}, func(m *preprocessing.MinMaxScalerModel) []float64 {
			return slices.Concat(m.DataMin(), m.DataMax(), m.Scale(), []float64{m.NSamplesSeen()})
		})
		checkBatches(ctx, t, preprocessing.MaxAbsScaler{}, func(m *preprocessing.MaxAbsScalerModel) []float64 {
			return append(m.Scale(), m.NSamplesSeen())
		})
	})
}

func TestASpreadInFloat64IsNotNoiseToALaterBatchInFloat32(t *testing.T) {
	ctx, settings := gputest.CPU(t), preprocessing.StandardScaler{}
	m, err := settings.Fit(ctx, oneColumn(t, false, 1-3e-9, 1+3e-9))
	require.NoError(t, err)
	m, err = settings.PartialFit(ctx, m, oneColumn(t, true, 1))
	require.NoError(t, err)
	approx.Equal(t, math.Sqrt(6e-18), m.Scale()[0], approx.Tolerance{Rel: 1e-6})
}

func TestPartialFitRefusesWhatItCannotContinue(t *testing.T) {
	ctx, batch := gputest.CPU(t), oneColumn(t, false, 1, 3)
	imported, err := preprocessing.NewStandardScalerModel([]float64{0}, []float64{1})
	require.NoError(t, err)
	_, err = preprocessing.StandardScaler{}.PartialFit(ctx, imported, batch)
	assert.ErrorContains(t, err, "fitted elsewhere or by a release that had no PartialFit")

	centred, err := preprocessing.StandardScaler{NoStd: true}.Fit(ctx, batch)
	require.NoError(t, err)
	_, err = preprocessing.StandardScaler{}.PartialFit(ctx, centred, batch)
	assert.ErrorContains(t, err, "NoStd")
	centred, err = centred.Settings().PartialFit(ctx, centred, oneColumn(t, false, 8))
	require.NoError(t, err)
	assert.Equal(t, []float64{4}, centred.Mean())

	ranged, err := preprocessing.NewMinMaxScalerModel(preprocessing.MinMaxScaler{}, []float64{0}, []float64{0})
	require.NoError(t, err)
	ranged, err = ranged.Settings().PartialFit(ctx, ranged, batch)
	require.NoError(t, err)
	assert.Equal(t, []float64{0, 3}, append(ranged.DataMin(), ranged.DataMax()...), "with no schema, its zeros were values")

	_, err = preprocessing.MaxAbsScaler{}.PartialFit(ctx, new(preprocessing.MaxAbsScalerModel), batch)
	assert.ErrorIs(t, err, data.ErrNotFitted)
	_, err = preprocessing.MaxAbsScaler{}.PartialFit(ctx, nil, batch, data.WithWeights([]float64{0, 0}))
	assert.ErrorContains(t, err, "the weights are all zero", "there is no model to return")
}

// A batch that does not match the model is found before the fit begins, and must not leave the other ranks waiting.
func TestRanksShareEachBatchOfAScaler(t *testing.T) {
	ctx, settings := gputest.CPU(t), preprocessing.StandardScaler{}
	first, err := settings.Fit(ctx, tableOf(t, data.Column("a", []float64{1, math.NaN()})))
	require.NoError(t, err)
	good := []mat.Matrix{tableOf(t, data.Column("b", []float64{0}), data.Column("a", []float64{3})), nil, mat.NewDense(2, 1, []float64{8, math.NaN()})}
	bad := []mat.Matrix{good[0], tableOf(t, data.Column("c", []float64{0})), nil}
	for _, err := range testranks.New(t, 3).Run(func(world data.Communicator) error {
		m, err := settings.PartialFit(ctx, first, bad[world.Rank()], data.WithCommunicator(world))
		assert.ErrorContains(t, err, "rank 1")
		m, err = settings.PartialFit(ctx, m, good[world.Rank()], data.WithCommunicator(world))
		assert.Equal(t, []float64{4}, m.Mean())
		assert.NoError(t, err)
		same, err := settings.PartialFit(ctx, m, good[world.Rank()], data.WithCommunicator(world), data.WithWeights([][]float64{{0}, {}, {0, 0}}[world.Rank()]))
		assert.Same(t, m, same, "a batch of no weight")
		return err
	}) {
		assert.NoError(t, err)
	}
}
