package decomposition_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/decomposition"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/conformance"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testranks"
	"github.com/gpuaccel/gpuaccel/internal/testing/transformertest"
)

type incremental = decomposition.IncrementalPCAModel

func TestIncrementalPCAReference(t *testing.T) {
	reference.Run(t, "incremental_pca.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		if strings.HasPrefix(c.Name, "truncated") {
			decomposition.Truncate(t)
		}
		var p struct {
			NComponents int `json:"n_components"`
			BatchSize   int `json:"batch_size"`
			Whiten      bool
		}
		c.Decode(t, &p)
		m, transformed, err := decomposition.IncrementalPCA{NComponents: p.NComponents, BatchSize: p.BatchSize, Whiten: p.Whiten}.FitTransform(ctx, c.Matrix(t, "X"))
		require.NoError(t, err)
		transformed = matrix.Wrap[data.Matrix](matrix.Of(transformed).Slice(1, 3)) // X_test is these rows of X
		restored, err := m.InverseTransform(ctx, transformed)
		require.NoError(t, err)
		return reference.Results{
			"mean": m.Mean(), "var": m.Var(), "n_samples_seen": {m.NSamplesSeen()}, "components": reference.Elements(m.Components()),
			"singular_values": m.SingularValues(), "explained_variance": m.ExplainedVariance(), "explained_variance_ratio": m.ExplainedVarianceRatio(),
			"transform": reference.Elements(transformed), "inverse_transform": reference.Elements(restored),
		}, nil
	})
}

type principalAxes interface {
	Components() *mat.Dense
	ExplainedVariance() []float64
	ExplainedVarianceRatio() []float64
	SingularValues() []float64
	NoiseVariance() float64
	Mean() []float64
}

func attributesOf(m principalAxes) []float64 {
	return slices.Concat(reference.Elements(m.Components()), m.ExplainedVariance(), m.ExplainedVarianceRatio(), m.SingularValues(), []float64{m.NoiseVariance()}, m.Mean())
}

func reloaded(t *testing.T, m *incremental) *incremental {
	file, err := m.MarshalBinary()
	require.NoError(t, err)
	loaded := new(incremental)
	require.NoError(t, loaded.UnmarshalBinary(file))
	return loaded
}

// stream is rows to give in batches of these sizes, in turn.
type stream struct {
	rows                      [][]float64
	weights                   []float64
	sizes                     []int
	isFloat32, sparse, reload bool
}

func (s stream) fit(ctx context.Context, t *testing.T, settings decomposition.IncrementalPCA) (m *incremental) {
	t.Helper()
	for first, i := 0, 0; first < len(s.rows); i++ {
		end := min(first+s.sizes[i%len(s.sizes)], len(s.rows))
		batch, weights := reference.InPrecision(t, s.rows[first:end], s.isFloat32), s.weights
		if s.sparse {
			batch = matrix.Wrap[data.Matrix](matrix.OnHostCSR(matrix.Of(batch).OnHost().CSR()))
		}
		if weights != nil {
			weights = weights[first:end]
		}
		var err error
		m, err = settings.PartialFit(ctx, m, batch, data.WithWeights(weights))
		require.NoError(t, err)
		if first = end; s.reload {
			m = reloaded(t, m)
		}
	}
	return m
}

func TestBatchesGiveTheAnswerOfOneFit(t *testing.T) {
	const n, cols = 40, 6
	rows, weights := transformertest.Rows(n, cols), make([]float64, n)
	for i, row := range rows {
		row[0], weights[i] = row[0]+1e12, 0.25+float64(i%5)
		if i < 25 {
			row[5] = 3
		}
	}
	weights[11], weights[20] = 0, 1e-300 // the first is a whole batch
	near := make([][]float64, n)         // the same rows, exactly, with no offset to lose digits to
	for i, row := range rows {
		near[i] = append([]float64{row[0] - 1e12}, row[1:]...)
	}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, s := range []stream{
			{rows: rows, sizes: []int{1}}, {rows: rows, sizes: []int{n}}, {rows: rows[:5], sizes: []int{2}},
			{rows: rows, sizes: []int{2, 9, 1, 5}, weights: weights}, {rows: rows, sizes: []int{13, 3}, sparse: true},
		} {
			want, err := decomposition.PCA{NComponents: 3}.Fit(ctx, reference.InPrecision(t, near[:len(s.rows)], false), data.WithWeights(s.weights))
			require.NoError(t, err)
			got, expected := attributesOf(s.fit(ctx, t, decomposition.IncrementalPCA{NComponents: 3})), attributesOf(want)
			expected[len(expected)-cols] += 1e12 // the first mean
			approx.Slices(t, expected, got, approx.Tolerance{Abs: 1e-11, Rel: 1e-15}, "%d rows in batches of %v", len(s.rows), s.sizes)
		}
	})
}

func TestASavedModelGoesOnToTheSameBits(t *testing.T) {
	for _, truncated := range []bool{false, true} {
		t.Run(fmt.Sprint("truncated ", truncated), func(t *testing.T) {
			if truncated {
				decomposition.Truncate(t)
			}
			ctx, settings := gputest.CPU(t), decomposition.IncrementalPCA{NComponents: 3, Whiten: true}
			s := stream{rows: transformertest.Rows(40, 6), sizes: []int{1, 2, 8, 4}}
			want := s.fit(ctx, t, settings)
			s.reload = true
			assert.Equal(t, attributesOf(want), attributesOf(s.fit(ctx, t, settings)))
		})
	}
}

// Truncation loses nothing of rows whose rank is at most the components.
func TestTruncatedBatchesOfLowRank(t *testing.T) {
	const n, cols = 12, 2049
	rows := transformertest.Rows(n, 2)
	for i, z := range rows {
		rows[i] = make([]float64, cols)
		for col := range cols {
			rows[i][col] = z[0]*math.Sin(float64(col)) + z[1]*math.Cos(float64(3*col))
		}
	}
	ctx, weights := gputest.CPU(t), []float64{0, 0, 0, 1, 2, 3, 0, 0, 0, 1, 1, 5}
	x, settings := reference.InPrecision(t, rows, false), decomposition.IncrementalPCA{NComponents: 2, BatchSize: 3}
	want, err := decomposition.PCA{NComponents: 2}.Fit(ctx, x)
	require.NoError(t, err)
	for _, s := range []stream{{rows: rows, sizes: []int{1}}, {rows: rows, sizes: []int{5}, sparse: true}} {
		m := s.fit(ctx, t, settings)
		approx.Slices(t, attributesOf(want), attributesOf(m), approx.Tolerance{Abs: 1e-11, Rel: 1e-11}, "batches of %v", s.sizes)
		_, err = decomposition.IncrementalPCA{NComponents: 3}.PartialFit(ctx, m, x)
		assert.ErrorContains(t, err, "the previous model's, 2")
	}
	want, err = decomposition.PCA{NComponents: 2}.Fit(ctx, x, data.WithWeights(weights))
	require.NoError(t, err)
	m, err := settings.Fit(ctx, x, data.WithWeights(weights))
	require.NoError(t, err)
	approx.Slices(t, attributesOf(want), attributesOf(m), approx.Tolerance{Abs: 1e-11, Rel: 1e-11}, "with batches of no weight")
}

func TestFaultsInTruncatedBatches(t *testing.T) {
	decomposition.Truncate(t)
	conformance.Faults(t, []estimator.Model{new(incremental)}, []conformance.Case{{Settings: decomposition.IncrementalPCA{NComponents: 2, BatchSize: 23}, Slow: true}})
}

func TestBatchesDoNotWhitenRounding(t *testing.T) {
	rows := transformertest.Rows(30, 2)
	for i, row := range rows {
		rows[i] = []float64{row[0], row[1], row[0] + row[1], 0.3 + 5e-17*float64(i%2)}
	}
	ctx := gputest.CPU(t)
	for _, s := range []stream{{rows: rows, sizes: []int{7}}, {rows: rows, sizes: []int{1}, isFloat32: true}, {rows: rows[:3], sizes: []int{1}}} {
		m := s.fit(ctx, t, decomposition.IncrementalPCA{NComponents: 4, Whiten: true})
		assert.Equal(t, []float64{0, 0}, m.ExplainedVariance()[2:], "batches of %v", s.sizes)
		assert.Positive(t, m.ExplainedVariance()[1])
	}
	first := stream{rows: rows[:1], sizes: []int{1}}.fit(ctx, t, decomposition.IncrementalPCA{NComponents: 2, Whiten: true})
	assert.Equal(t, []float64{0, 0}, transformertest.Transform(ctx, t, first, reference.InPrecision(t, rows[:1], false)), "the only row")
}

func TestComponentsAreFoundOnceAndOnlyWhenNeeded(t *testing.T) {
	ctx, rows, settings := gputest.CPU(t), transformertest.Rows(20, 5), decomposition.IncrementalPCA{}
	x := reference.InPrecision(t, rows, false)
	m := stream{rows: rows, sizes: []int{3}}.fit(ctx, t, settings)
	next, err := settings.PartialFit(ctx, m, x)
	require.NoError(t, err)
	assert.Equal(t, []float64{5, 20, 40}, []float64{float64(m.NComponents()), m.NSamplesSeen(), next.NSamplesSeen()})
	assert.False(t, decomposition.IsSolved(m))

	want := transformertest.Transform(ctx, t, stream{rows: rows, sizes: []int{3}}.fit(ctx, t, settings), x)[:5]
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			got := make([]float64, 5)
			assert.NoError(t, m.TransformRow(got, rows[0]))
			assert.Equal(t, want, got, "a later batch changed the model")
			_, err := settings.PartialFit(ctx, m, x)
			assert.NoError(t, err)
		})
	}
	group.Wait()
	dst := make([]float64, 5)
	assert.Zero(t, testing.AllocsPerRun(3, func() { _ = m.TransformRow(dst, rows[0]) }))
}

func TestABadBatchLosesNothing(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		settings := decomposition.IncrementalPCA{}
		m, err := settings.PartialFit(ctx, nil, mat.NewDense(1, 2, nil))
		require.NoError(t, err)
		for cause, batch := range map[string]*mat.Dense{
			"NaN at row 0, column 1": mat.NewDense(1, 2, []float64{1, math.NaN()}), "NaN at row 2, column 0": mat.NewDense(3, 2, []float64{1, 2, 3, 4, math.NaN(), 6}),
			"number of columns": mat.NewDense(1, 3, nil), "empty": nil,
			"too large": mat.NewDense(1, 2, []float64{1e160, 0}), "too small": mat.NewDense(1, 2, []float64{1e-170, 0}),
		} {
			same, err := settings.PartialFit(ctx, m, batch)
			assert.ErrorContains(t, err, cause)
			assert.Same(t, m, same, cause)
		}
		_, err = decomposition.IncrementalPCA{NComponents: 3}.PartialFit(ctx, m, mat.NewDense(1, 2, nil))
		assert.ErrorContains(t, err, "IncrementalPCA.PartialFit: NComponents")
		_, err = settings.PartialFit(ctx, new(incremental), mat.NewDense(1, 2, nil))
		assert.ErrorIs(t, err, data.ErrNotFitted)
	})
}

// The last rank has no rows.
func TestRanksShareEachBatch(t *testing.T) {
	for _, truncated := range []bool{false, true} {
		t.Run(fmt.Sprint("truncated ", truncated), func(t *testing.T) {
			if truncated {
				decomposition.Truncate(t)
			}
			ctx, settings := gputest.CPU(t), decomposition.IncrementalPCA{NComponents: 2}
			s := stream{rows: transformertest.Rows(28, 6), weights: slices.Repeat([]float64{1, 0, 2, 7}, 7), sizes: []int{4, 20, 4}}
			want := attributesOf(s.fit(ctx, t, settings))
			for _, err := range testranks.New(t, 3).Run(func(world data.Communicator) (err error) {
				var m *incremental
				for i, first := range []int{0, 4, 24} {
					var shard mat.Matrix
					var weights []float64
					if half := s.sizes[i] / 2; world.Rank() < 2 {
						shard, weights = reference.InPrecision(t, s.rows[first+world.Rank()*half:][:half], false), s.weights[first+world.Rank()*half:][:half]
					}
					if m, err = settings.PartialFit(ctx, m, shard, data.WithWeights(weights), data.WithCommunicator(world)); err != nil {
						return err
					}
				}
				return reference.Rule{Compare: "close", Atol: 1e-11}.Check(attributesOf(m), want)
			}) {
				assert.NoError(t, err)
			}
		})
	}
}

func TestIncrementalPCAOnOtherShapes(t *testing.T) {
	transformertest.Run(t, decomposition.IncrementalPCA{NComponents: 2}, 4, 7)
}

func TestFaultsInBatches(t *testing.T) {
	rows := transformertest.Rows(8, 3)
	faults.Run(t, 0, func(ctx context.Context) (_ any, err error) {
		var m *incremental
		for _, batch := range [][][]float64{rows[:2], rows[2:]} {
			if m, err = (decomposition.IncrementalPCA{}).PartialFit(ctx, m, reference.InPrecision(t, batch, false)); err != nil {
				return nil, err
			}
		}
		return fmt.Sprintf("%.6f", attributesOf(m)), nil
	})
}
