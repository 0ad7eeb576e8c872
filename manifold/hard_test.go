package manifold_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/gonum/stat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/manifold"
)

// fewerEpochs shortens the layout on the stand-in.
func fewerEpochs(t *testing.T, u manifold.UMAP) manifold.UMAP {
	if onStandIn(t) {
		u.NEpochs = new(60)
	}
	return u
}

// farthestOverMedian returns the greatest distance of a point from the centre, over the median distance.
// The centre is the median of each of the two coordinates.
func farthestOverMedian(embedding mat.Matrix) float64 {
	xs, ys := mat.Col(nil, 0, embedding), mat.Col(nil, 1, embedding)
	centreX, centreY, radii := median(xs), median(ys), make([]float64, len(xs))
	for i := range radii {
		radii[i] = math.Hypot(xs[i]-centreX, ys[i]-centreY)
	}
	return slices.Max(radii) / median(radii)
}

func TestAHubCausesNoOutliers(t *testing.T) {
	random, rows := rand.New(rand.NewPCG(1, 0)), make([][]float32, 401)
	for i := range rows {
		rows[i] = make([]float32, 400)
		for col := range rows[i] {
			if rows[i][col] = 1e-3 * float32(random.NormFloat64()); col == i-1 {
				rows[i][col]++
			}
		}
	}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for seed := range uint64(3) {
			embedding := embed(ctx, t, fewerEpochs(t, manifold.UMAP{RandomState: seed}), fromRows(t, rows))
			assert.LessOrEqual(t, farthestOverMedian(embedding), 3.0, "seed %d", seed)
			if onStandIn(t) {
				break
			}
		}
	})
}

func TestAttractionAloneKeepsPointsInTheInitialBox(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, dims := range []int{2, 3} {
			u := fewerEpochs(t, manifold.UMAP{NNeighbors: 2, NComponents: dims, NegativeSampleRate: new(0), Init: manifold.Random})
			positions := embed(ctx, t, u, normal(t, 1, 200, 3)) // which start between 0 and 10
			assert.GreaterOrEqual(t, mat.Min(positions), -0.01, "%d dimensions", dims)
			assert.LessOrEqual(t, mat.Max(positions), 10.01, "%d dimensions", dims)
		}
	})
}

func TestARowDoesNotDependOnItsBatch(t *testing.T) {
	model := fit(gputest.CPU(t), t, manifold.UMAP{}, normal(t, 1, 300, 5))
	rows, _ := blobs(2, 20, 5, 1, 0)
	want := reference.Elements(transform(gputest.CPU(t), t, model, fromRows(t, rows)))
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		backwards := slices.Clone(rows)
		slices.Reverse(backwards)
		together := transform(ctx, t, model, fromRows(t, backwards))
		for i := range rows {
			alone := reference.Elements(transform(ctx, t, model, fromRows(t, rows[i:i+1])))
			approx.Slices(t, want[2*i:][:2], alone, approx.Tolerance{}, "row %d alone, against the CPU's batch", i)
			approx.Slices(t, alone, mat.Row(nil, len(rows)-1-i, together), approx.Tolerance{}, "row %d in the reversed batch", i)
		}
	})
}

func TestTinyAndIdenticalRows(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, n := range []int{2, 3, 4, 9, 40} {
			zeros, err := data.FromSlice(n, 3, make([]float32, 3*n))
			require.NoError(t, err)
			for kind, x := range map[string]*data.Matrix{"normal": normal(t, 1, n, 3), "identical": zeros} {
				for i, init := range []manifold.Init{manifold.Spectral, manifold.PCA, manifold.Random} {
					name := fmt.Sprintf("%d %s rows, %s", n, kind, init)
					u := manifold.UMAP{Init: init, NComponents: 2 + 3*(n%2), NEpochs: new(15), Metric: []data.Metric{"", data.Cosine}[(n+i)%2]}
					model, err := u.Fit(ctx, x)
					require.NoError(t, err, name)
					assert.Equal(t, min(n, 15), model.Settings().NNeighbors, name)
					all := slices.Concat(reference.Elements(model.Embedding()), reference.Elements(transform(ctx, t, model, normal(t, 2, 1, 3))))
					require.Len(t, all, (n+1)*u.NComponents, name)
					assert.Less(t, slices.Max(all), 100.0, name)
					assert.Greater(t, slices.Min(all), -100.0, name)
					assert.NotEqual(t, all[0], all[u.NComponents], "%s: the first two points coincide", name)
				}
			}
		}
	})
}

func TestManyDuplicatesStayTogether(t *testing.T) {
	distinct, _ := blobs(3, 4, 5, 4, 20)
	x, labels := fromRows(t, slices.Repeat(distinct, 100)), slices.Repeat([]int{0, 1, 2, 3}, 100)
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		embedding := embed(ctx, t, fewerEpochs(t, manifold.UMAP{}), x)
		assert.Equal(t, 1.0, knnAccuracy(t, embedding, labels, nil, labels), "the share of rows that lie among their duplicates")
		assert.Less(t, farthestOverMedian(embedding), 3.0)
	})
}

func TestComponentsStayApart(t *testing.T) {
	for _, c := range []struct{ groups, size, k, dims int }{{2, 60, 8, 2}, {7, 25, 8, 3}, {40, 12, 6, 2}, {1100, 12, 12, 2}} {
		rows, labels := blobs(4, c.groups*c.size, 8, c.groups, 500)
		t.Run(fmt.Sprint(c.groups), func(t *testing.T) {
			gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
				if c.groups > 100 && onStandIn(t) {
					t.Skip("too slow on the stand-in; set GPUACCEL_TEST_LONG")
				}
				x, u := fromRows(t, rows), manifold.UMAP{NNeighbors: c.k, NComponents: c.dims, NEpochs: new(0)}
				start, boxes := embed(ctx, t, u, x), slices.Repeat([]r2.Box{{Min: r2.Vec{X: 99, Y: 99}}}, c.groups)
				for i, label := range labels {
					b := &boxes[label]
					b.Min, b.Max = r2.Vec{X: min(b.Min.X, start.At(i, 0)), Y: min(b.Min.Y, start.At(i, 1))},
						r2.Vec{X: max(b.Max.X, start.At(i, 0)), Y: max(b.Max.Y, start.At(i, 1))}
				}
				for i, a := range boxes {
					overlaps := slices.ContainsFunc(boxes[:i], func(b r2.Box) bool {
						return a.Min.X <= b.Max.X && b.Min.X <= a.Max.X && a.Min.Y <= b.Max.Y && b.Min.Y <= a.Max.Y
					})
					require.False(t, overlaps, "group %d starts on top of another", i)
				}
				if u.NEpochs = new(60); c.groups < 100 {
					assert.GreaterOrEqual(t, knnAccuracy(t, embed(ctx, t, u, x), labels, nil, labels), 0.95, "the share of rows that end in their own group")
				}
			})
		})
	}
}

func TestEveryInitFollowsTheData(t *testing.T) {
	// Two sheets far apart, whose leading eigenvectors run along their sides.
	const long, short = 18, 11
	var rows [][]float64
	for i := range 2 * long * short {
		rows = append(rows, []float64{float64(i/short%long) + 0.01*math.Sin(float64(i)), float64(i % short), float64(i / (long * short) * 1000)})
	}
	x := fromRows(t, rows)
	wide := mat.NewDense(long*short, 300, nil)
	wide.Copy(x)
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		check := func(name string, embedding mat.Matrix, first, shift int, least float64) {
			for col := range 2 {
				got, want := mat.Col(nil, col+shift, embedding)[first:][:long*short], mat.Col(nil, col, x)[first:][:long*short]
				assert.Greater(t, math.Abs(stat.Correlation(got, want, nil)), least, "%s: the correlation of dimension %d with its side", name, col)
			}
		}
		spectral := embed(ctx, t, manifold.UMAP{NNeighbors: 9, NEpochs: new(0)}, x)
		check("the first sheet", spectral, 0, 0, 0.97)
		check("the second sheet", spectral, long*short, 0, 0.97)
		check("PCA", embed(ctx, t, manifold.UMAP{Init: manifold.PCA, NComponents: 4, NEpochs: new(0)}, x), 0, 1, 0.9999)
		check("given", embed(ctx, t, manifold.UMAP{InitEmbedding: x, NEpochs: new(0)}, x), 0, 0, 0.9999)
		check("wide PCA", embed(ctx, t, manifold.UMAP{Init: manifold.PCA, NEpochs: new(0)}, wide), 0, 0, 0.9999)
	})
}

func TestScaleAndOffsetDoNotMatter(t *testing.T) {
	rows, _ := blobs(5, 80, 4, 2, 6)
	mapped := func(scale, offset float64) *mat.Dense {
		x := mat.DenseCopyOf(fromRows(t, rows))
		x.Apply(func(_, _ int, v float64) float64 { return (math.Round(1024*v) + offset) * scale }, x)
		return x
	}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		u := manifold.UMAP{NEpochs: new(12)}
		want := embed(ctx, t, u, mapped(1, 0))
		for _, c := range [][2]float64{{0x1p-300, 0}, {0x1p300, 0}, {1, 1e12}} {
			requireSamePositions(t, want, embed(ctx, t, u, mapped(c[0], c[1])), "scale %g, offset %g", c[0], c[1])
		}
	})
}
