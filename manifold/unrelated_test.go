package manifold_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/manifold"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

const groupedRows, groupedCols, allCols = 160, 12, 44

// fourGroups returns rows of unit length in four directions, the groups taking turns. Their last columns are zero.
func fourGroups(metric data.Metric) (rows [][]float64) {
	random, norm := rand.New(rand.NewPCG(1, 2)), 2.0
	if metric == data.Manhattan {
		norm = 1
	}
	for i := range groupedRows {
		row := make([]float64, allCols)
		for col := range groupedCols {
			row[col] = 0.05 * random.NormFloat64()
		}
		row[i%4]++
		floats.Scale(1/floats.Norm(row, norm), row)
		rows = append(rows, row)
	}
	return rows
}

// onlyIn returns a row that is 1 in these of the columns that fourGroups leaves at zero.
func onlyIn(cols ...int) []float64 {
	row := make([]float64, allCols)
	for _, col := range cols {
		row[groupedCols+col] = 1
	}
	return row
}

// groupOf returns the centre of a group's points, and the distance of the farthest from it.
func groupOf(embedding mat.Matrix, group int) (centre []float64, radius float64) {
	var xs, ys []float64
	for row := group; row < groupedRows; row += 4 {
		xs, ys = append(xs, embedding.At(row, 0)), append(ys, embedding.At(row, 1))
	}
	centre = []float64{stat.Mean(xs, nil), stat.Mean(ys, nil)}
	for i := range xs {
		radius = max(radius, math.Hypot(xs[i]-centre[0], ys[i]-centre[1]))
	}
	return centre, radius
}

func TestUnrelatedRowsLeaveTheGroupsAlone(t *testing.T) {
	gputest.RequireThorough(t)
	for _, c := range []struct {
		name   string
		metric data.Metric
		count  int
		row    func(i int) []float64
	}{
		{"zeros", data.Cosine, 30, func(int) []float64 { return onlyIn() }},
		{"a few zeros", data.Cosine, 6, func(int) []float64 { return onlyIn() }},
		{"orthogonal rows", data.Cosine, 30, func(i int) []float64 { return onlyIn(i) }},
		{"orthogonal pairs", data.Cosine, 30, func(i int) []float64 { return onlyIn(i / 2) }},
		{"zeros among unit rows", data.Euclidean, 12, func(int) []float64 { return onlyIn() }},
		{"orthogonal unit rows", data.Euclidean, 30, func(i int) []float64 { return onlyIn(i) }},
		{"disjoint unit rows", data.Manhattan, 30, func(i int) []float64 { return onlyIn(i) }},
		{"copies", data.Cosine, 100, func(int) []float64 { return onlyIn(0) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			rows := fourGroups(c.metric)
			for i := range c.count {
				rows = append(rows, c.row(i))
			}
			x := reference.InPrecision(t, rows, true)
			gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
				embedding := embed(ctx, t, fewerEpochs(t, manifold.UMAP{Metric: c.metric}), x)
				assert.Less(t, farthestOverMedian(embedding), 4.0)
				for group := range 4 {
					centre, radius := groupOf(embedding, group)
					assert.Less(t, radius, 2.0, "group %d", group)
					for row := range rows {
						if row >= groupedRows || row%4 != group {
							require.Greater(t, floats.Distance(centre, mat.Row(nil, row, embedding), 2), radius, "row %d is in group %d", row, group)
						}
					}
				}
			})
		})
	}
}

func TestRowsOfZerosAreAlikeOnEveryBackEndAndWithGivenNeighbours(t *testing.T) {
	x := fromRows(t, append(fourGroups(data.Cosine), onlyIn(), onlyIn(), onlyIn(0), onlyIn(0, 1), onlyIn()))
	u := manifold.UMAP{Metric: data.Cosine, NEpochs: new(12)}
	want := embed(gputest.CPU(t), t, u, x)
	requireSamePositions(t, want, embed(gputest.GPU(t), t, u, x))

	index, err := neighbors.NearestNeighbors{Metric: data.Cosine}.Fit(gputest.CPU(t), x)
	require.NoError(t, err)
	knn, err := index.TrainingKNeighbors(gputest.CPU(t), 14)
	require.NoError(t, err)
	u.PrecomputedKNN = &knn
	model := fit(gputest.CPU(t), t, u, x)
	requireSamePositions(t, want, model.Embedding())
	assert.Equal(t, knn.Indices, model.Settings().PrecomputedKNN.Indices)
}

func TestTransformPutsUnrelatedRowsInNoGroup(t *testing.T) {
	rows := append(fourGroups(data.Cosine), onlyIn(0), onlyIn(0, 1), onlyIn(1))
	queries := fromRows(t, [][]float64{onlyIn(), onlyIn(5), onlyIn(0, 5), rows[7]})
	for _, zeros := range []int{0, 20} {
		model := fit(gputest.CPU(t), t, manifold.UMAP{Metric: data.Cosine}, fromRows(t, slices.Concat(rows, slices.Repeat([][]float64{onlyIn()}, zeros))))
		embedding, onCPU := model.Embedding(), transform(gputest.CPU(t), t, model, queries)
		centre := []float64{stat.Mean(mat.Col(nil, 0, embedding), nil), stat.Mean(mat.Col(nil, 1, embedding), nil)}
		ofZeros := centre
		if zeros > 0 {
			ofZeros = mat.Row(nil, len(rows), embedding)
		}
		approx.Slices(t, ofZeros, mat.Row(nil, 0, onCPU), approx.Tolerance{Abs: 1e-5}, "a row of zeros, with %d in the fit", zeros)
		approx.Slices(t, centre, mat.Row(nil, 1, onCPU), approx.Tolerance{Abs: 1e-5}, "a row that is related to none")
		assert.Less(t, floats.Distance(mat.Row(nil, groupedRows, embedding), mat.Row(nil, 2, onCPU), 2), 1.5, "a row that is related to two")
		approx.Slices(t, mat.Row(nil, 7, embedding), mat.Row(nil, 3, onCPU), approx.Tolerance{}, "a training row")

		ctx := gputest.GPU(t)
		onDevice, err := data.ToDevice(ctx, queries)
		require.NoError(t, err)
		placed := transform(ctx, t, model, onDevice)
		assert.True(t, placed.OnDevice())
		onHost, err := placed.ToHost(ctx)
		require.NoError(t, err)
		requireSamePositions(t, onCPU, onHost)
		require.NoError(t, placed.Close())
		require.NoError(t, onDevice.Close())
	}
}

func TestManyCopiesOfARowKeepTheGroupsApart(t *testing.T) {
	rows, labels := fourGroups(data.Cosine), slices.Repeat([]int{0, 1, 2, 3}, groupedRows/4)
	rows, labels = append(rows, slices.Repeat(rows[101:102], 200)...), append(labels, slices.Repeat([]int{1}, 200)...)
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, metric := range []data.Metric{data.Cosine, data.Euclidean} {
			embedding := embed(ctx, t, fewerEpochs(t, manifold.UMAP{Metric: metric}), fromRows(t, rows))
			assert.Equal(t, 1.0, knnAccuracy(t, embedding, labels, nil, labels), "the share of rows that lie in their group, under %s", metric)
		}
	})
}
