package manifold_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/gonum/stat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/manifold"
)

// brief shortens the layout on the stand-in.
func brief(t *testing.T, u manifold.UMAP) manifold.UMAP {
	if onStandIn(t) {
		u.NEpochs = new(60)
	}
	return u
}

// farthestOverMedian compares the points' distances from their median.
func farthestOverMedian(embedding mat.Matrix) float64 {
	xs, ys := mat.Col(nil, 0, embedding), mat.Col(nil, 1, embedding)
	centreX, centreY, radii := median(xs), median(ys), make([]float64, len(xs))
	for i := range radii {
		radii[i] = math.Hypot(xs[i]-centreX, ys[i]-centreY)
	}
	return slices.Max(radii) / median(radii)
}

func TestAHubThrowsNoOutliers(t *testing.T) {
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
			if ratio := farthestOverMedian(embed(ctx, t, brief(t, manifold.UMAP{RandomState: seed}), must(data.FromRows(rows)))); !(ratio <= 3) {
				t.Errorf("seed %d: a point is at %.2f times the median radius", seed, ratio)
			}
			if onStandIn(t) {
				break
			}
		}
	})
}

func TestPullsAloneCarryNobodyOutOfTheMap(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, dims := range []int{2, 3} {
			u := brief(t, manifold.UMAP{NNeighbors: 2, NComponents: dims, NegativeSampleRate: new(0), Init: manifold.Random})
			if positions := embed(ctx, t, u, normal(1, 200, 3)); mat.Min(positions) < -0.01 || mat.Max(positions) > 10.01 {
				t.Errorf("from a start between 0 and 10, the positions reach %v and %v", mat.Min(positions), mat.Max(positions))
			}
		}
	})
}

func TestARowDoesNotDependOnItsBatch(t *testing.T) {
	model := must(manifold.UMAP{}.Fit(gputest.CPU(t), normal(1, 300, 5)))
	rows, _ := blobs(2, 20, 5, 1, 0)
	want := reference.Elements(must(model.Transform(gputest.CPU(t), must(data.FromRows(rows)))))
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		backwards := slices.Clone(rows)
		slices.Reverse(backwards)
		together := must(model.Transform(ctx, must(data.FromRows(backwards))))
		for i := range rows {
			alone := reference.Elements(must(model.Transform(ctx, must(data.FromRows(rows[i:i+1])))))
			if among := mat.Row(nil, len(rows)-1-i, together); !slices.Equal(alone, want[2*i:][:2]) || !slices.Equal(among, alone) {
				t.Errorf("row %d is at %v alone, %v in the reversed batch, and %v in the CPU's", i, alone, among, want[2*i:][:2])
			}
		}
	})
}

func TestTinyAndIdenticalRows(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, n := range []int{2, 3, 4, 9, 40} {
			for _, x := range []*data.Matrix{normal(1, n, 3), must(data.FromSlice(n, 3, make([]float32, 3*n)))} {
				for i, init := range []manifold.Init{manifold.Spectral, manifold.PCA, manifold.Random} {
					u := manifold.UMAP{Init: init, NComponents: 2 + 3*(n%2), NEpochs: new(15), Metric: []data.Metric{"", data.Cosine}[(n+i)%2]}
					model, err := u.Fit(ctx, x)
					if err != nil {
						t.Fatalf("%d rows, %s: %v", n, init, err)
					}
					all := slices.Concat(reference.Elements(model.Embedding()), reference.Elements(must(model.Transform(ctx, normal(2, 1, 3)))))
					if len(all) != (n+1)*u.NComponents || !(slices.Max(all) < 100 && slices.Min(all) > -100) || all[0] == all[u.NComponents] ||
						model.Settings().NNeighbors != min(n, 15) {
						t.Errorf("%d rows, %s: %d neighbours, and the positions %v", n, init, model.Settings().NNeighbors, all)
					}
				}
			}
		}
	})
}

func TestMassesOfDuplicatesStayTogether(t *testing.T) {
	distinct, _ := blobs(3, 4, 5, 4, 20)
	x, labels := must(data.FromRows(slices.Repeat(distinct, 100))), slices.Repeat([]int{0, 1, 2, 3}, 100)
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		embedding := embed(ctx, t, brief(t, manifold.UMAP{}), x)
		if right, ratio := accuracy(embedding, labels, nil, labels), farthestOverMedian(embedding); right < 1 || !(ratio < 3) {
			t.Errorf("%v of the rows lie among their copies, and one is at %.2f times the median radius", right, ratio)
		}
	})
}

func TestComponentsStayApart(t *testing.T) {
	for _, c := range []struct{ groups, size, k, dims int }{{2, 60, 8, 2}, {7, 25, 8, 3}, {40, 12, 6, 2}, {1100, 12, 12, 2}} {
		rows, labels := blobs(4, c.groups*c.size, 8, c.groups, 500)
		t.Run(fmt.Sprint(c.groups), func(t *testing.T) {
			gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
				if c.groups > 100 && onStandIn(t) {
					t.Skip("slow here")
				}
				x, u := must(data.FromRows(rows)), manifold.UMAP{NNeighbors: c.k, NComponents: c.dims, NEpochs: new(0)}
				start, boxes := embed(ctx, t, u, x), slices.Repeat([]r2.Box{{Min: r2.Vec{X: 99, Y: 99}}}, c.groups)
				for i, label := range labels {
					b := &boxes[label]
					b.Min, b.Max = r2.Vec{X: min(b.Min.X, start.At(i, 0)), Y: min(b.Min.Y, start.At(i, 1))},
						r2.Vec{X: max(b.Max.X, start.At(i, 0)), Y: max(b.Max.Y, start.At(i, 1))}
				}
				for i, a := range boxes {
					if slices.ContainsFunc(boxes[:i], func(b r2.Box) bool {
						return a.Min.X <= b.Max.X && b.Min.X <= a.Max.X && a.Min.Y <= b.Max.Y && b.Min.Y <= a.Max.Y
					}) {
						t.Fatalf("group %d starts on top of another", i)
					}
				}
				if u.NEpochs = new(60); c.groups < 100 {
					if right := accuracy(embed(ctx, t, u, x), labels, nil, labels); right < 0.95 {
						t.Errorf("%v of the rows end in their own group", right)
					}
				}
			})
		})
	}
}

func TestTheStartsFollowTheData(t *testing.T) {
	// Two sheets far apart, whose leading eigenvectors run along their sides.
	const long, short = 18, 11
	var rows [][]float64
	for i := range 2 * long * short {
		rows = append(rows, []float64{float64(i/short%long) + 0.01*math.Sin(float64(i)), float64(i % short), float64(i / (long * short) * 1000)})
	}
	x := must(data.FromRows(rows))
	wide := mat.NewDense(long*short, 300, nil)
	wide.Copy(x)
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		check := func(name string, embedding mat.Matrix, first, shift int, least float64) {
			for col := range 2 {
				got, want := mat.Col(nil, col+shift, embedding)[first:][:long*short], mat.Col(nil, col, x)[first:][:long*short]
				if r := math.Abs(stat.Correlation(got, want, nil)); !(r > least) {
					t.Errorf("%s: dimension %d has a correlation of %v with its side", name, col, r)
				}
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
		x := mat.DenseCopyOf(must(data.FromRows(rows)))
		x.Apply(func(_, _ int, v float64) float64 { return (math.Round(1024*v) + offset) * scale }, x)
		return x
	}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		u := manifold.UMAP{NEpochs: new(12)}
		want := embed(ctx, t, u, mapped(1, 0))
		for _, c := range [][2]float64{{0x1p-300, 0}, {0x1p300, 0}, {1, 1e12}} {
			if !same(embed(ctx, t, u, mapped(c[0], c[1])), want) {
				t.Errorf("a scale of %g and an offset of %g change the embedding", c[0], c[1])
			}
		}
	})
}
