package manifold_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/num/spectral"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/manifold"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

func ExampleSpectralEmbedding() {
	// Points along a spiral come out in their order along it.
	x := mat.NewDense(60, 2, nil)
	for i := range 60 {
		angle := 3 + float64(i)/6
		x.SetRow(i, []float64{angle * math.Cos(angle), angle * math.Sin(angle)})
	}
	model, line, err := manifold.SpectralEmbedding{NComponents: 1, NNeighbors: 3}.FitTransform(context.Background(), x)
	if err != nil {
		log.Fatal(err)
	}
	places := mat.Col(nil, 0, line)
	floats.Scale(math.Copysign(1, places[59]), places)
	fmt.Println(model.Converged(), slices.IsSorted(places[1:59]))
	// Output: true true
}

func fitSpectral(ctx context.Context, t rapid.TB, s manifold.SpectralEmbedding, x mat.Matrix) *manifold.SpectralEmbeddingModel {
	t.Helper()
	model, err := s.Fit(ctx, x)
	require.NoError(t, err)
	require.True(t, model.Converged())
	return model
}

func TestSpectralReferenceCases(t *testing.T) {
	reference.Run(t, "spectral_embedding.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		var p struct {
			NComponents int           `json:"n_components"`
			NNeighbors  int           `json:"n_neighbors"`
			Affinity    data.Affinity `json:"affinity"`
			Gamma       float64       `json:"gamma"`
		}
		c.Decode(t, &p)
		model, embedding, err := manifold.SpectralEmbedding{NComponents: p.NComponents, NNeighbors: p.NNeighbors, Affinity: p.Affinity, Gamma: p.Gamma}.
			FitTransform(ctx, c.Matrix(t, "X"))
		if err != nil {
			return nil, err
		}
		require.True(t, model.Converged())
		return reference.Results{"embedding": reference.Elements(embedding), "eigenvalues": model.Eigenvalues()}, nil
	})
}

// requireEigenmap checks a model against a dense solver, given symmetric weights with no diagonal.
func requireEigenmap(t rapid.TB, weights *mat.Dense, model *manifold.SpectralEmbeddingModel) {
	t.Helper()
	n, _ := weights.Dims()
	roots, laplacian := make([]float64, n), mat.NewSymDense(n, nil)
	for i := range n {
		if roots[i] = math.Sqrt(floats.Sum(weights.RawRowView(i))); roots[i] == 0 {
			roots[i] = math.Sqrt(mat.Max(weights))
		}
		for j := range i {
			laplacian.SetSym(i, j, -weights.At(i, j)/roots[i]/roots[j])
		}
		laplacian.SetSym(i, i, 1)
	}
	var dense mat.EigenSym
	require.True(t, dense.Factorize(laplacian, false))
	values := model.Eigenvalues()
	want := append(dense.Values(nil), math.Inf(1))[1:]
	approx.Slices(t, want[:len(values)], values, approx.Tolerance{Abs: 1e-9})
	// Among eigenvalues that are all but equal, a solver may fail to tell which vectors come first.
	require.True(t, model.Converged() || want[len(values)]-want[len(values)-1] < 1e-9)

	var vectors, images, gram mat.Dense
	vectors.Mul(mat.NewDiagDense(n, roots), model.Embedding())
	images.Mul(laplacian, &vectors)
	gram.Mul(vectors.T(), &vectors)
	for j, value := range values {
		unit := make([]float64, len(values))
		unit[j] = 1
		approx.Slices(t, unit, gram.RawRowView(j), approx.Tolerance{Abs: 1e-7}, "vector %d is orthonormal", j)
		vector := mat.Col(nil, j, &vectors)
		approx.Slices(t, floats.ScaleTo(vector, value, vector), mat.Col(nil, j, &images), approx.Tolerance{Abs: 1e-5}, "vector %d has its eigenvalue", j)
		column := mat.Col(nil, j, model.Embedding())
		require.GreaterOrEqual(t, floats.Max(column), -floats.Min(column))
	}
}

// The graphs have components, isolated vertices, repeated eigenvalues and weak links, and may be no larger than the solver's block.
func TestSpectralOfAnyGraphIsThatOfADenseSolver(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		cases := 200
		if strings.HasSuffix(t.Name(), "/gpu") {
			cases = 15
		}
		gputest.Check(t, cases, func(t *rapid.T) {
			n := rapid.IntRange(2, 60).Draw(t, "vertices")
			weights, parts := mat.NewDense(n, n, nil), rapid.IntRange(1, 6).Draw(t, "parts")
			join := func(i, j int, weight float64) {
				if i != j {
					weights.Set(i, j, weight)
					weights.Set(j, i, weight)
				}
			}
			reach := rapid.SampledFrom([]int{0, 1, n}).Draw(t, "reach") // nothing, paths or cliques
			for i := range n {
				for j := i + parts; j < min(n, i+1+reach*parts); j += parts {
					join(i, j, 1)
				}
			}
			for range rapid.IntRange(0, 2*n).Draw(t, "edges") {
				join(rapid.IntRange(0, n-1).Draw(t, "from"), rapid.IntRange(0, n-1).Draw(t, "to"), math.Ldexp(1, -rapid.IntRange(0, 40).Draw(t, "halvings")))
			}
			join(0, 1, 1)
			s := manifold.SpectralEmbedding{Affinity: data.PrecomputedAffinity, NComponents: rapid.IntRange(1, n-1).Draw(t, "components")}
			s.EigenTol = new(1e-8) // vectors are orthogonal only to about the tolerance, where they share a vertex of tiny degree
			model, err := s.Fit(ctx, weights)
			require.NoError(t, err)
			requireEigenmap(t, weights, model)
		})
	})
}

func rbfWeights(rows [][]float64, gamma float64) *mat.Dense {
	weights := mat.NewDense(len(rows), len(rows), nil)
	for i, a := range rows {
		for j, b := range rows {
			if i != j {
				weights.Set(i, j, math.Exp(-gamma*math.Pow(floats.Distance(a, b, 2), 2)))
			}
		}
	}
	return weights
}

func TestSpectralUnderTheRBFKernel(t *testing.T) {
	overlapping, _ := blobs(1, 150, 3, 4, 3)
	apart, _ := blobs(2, 120, 2, 12, 1000) // more groups than a block has vectors, between which the weights are zero
	for name, c := range map[string]struct {
		rows  [][]float64
		gamma float64
	}{
		"overlapping": {overlapping, 0.5},
		"nearly flat": {overlapping, 1e-4},
		"apart":       {apart, 0.3},
		"copies":      {slices.Repeat(overlapping[:5], 12), 0.1},
		"all equal":   {slices.Repeat([][]float64{{1e9, 3}}, 40), 1},
		"three rows":  {overlapping[:3], 0.1},
	} {
		t.Run(name, func(t *testing.T) {
			s, x := manifold.SpectralEmbedding{Affinity: data.RBFAffinity, Gamma: c.gamma}, fromRows(t, c.rows)
			want := fitSpectral(gputest.CPU(t), t, s, x)
			requireEigenmap(t, rbfWeights(c.rows, c.gamma), want)
			if name == "copies" || gputest.Thorough(t) {
				require.Equal(t, reference.Elements(want.Embedding()), reference.Elements(fitSpectral(gputest.GPU(t), t, s, x).Embedding()))
			}
		})
	}
}

// Dividing by the root of such degrees as 1e-100 would turn the solver's errors into huge coordinates.
func TestSpectralPlacesOutliersByTheirNeighbours(t *testing.T) {
	rows, _ := blobs(3, 80, 2, 1, 0)
	rows = append(rows, []float64{-9, 0}, []float64{0, 17}, []float64{0, 34}, []float64{1000, 0})
	model := fitSpectral(gputest.CPU(t), t, manifold.SpectralEmbedding{Affinity: data.RBFAffinity, Gamma: 1}, fromRows(t, rows))
	weights := rbfWeights(rows, 1)
	for j, value := range model.Eigenvalues() {
		column := mat.Col(nil, j, model.Embedding())
		for row := 80; row < 83; row++ {
			mean := floats.Dot(weights.RawRowView(row), column) / floats.Sum(weights.RawRowView(row))
			approx.Equal(t, mean/(1-value), column[row], approx.Tolerance{Rel: 1e-5}, "row %d", row)
		}
		assert.Zero(t, column[83], "an isolated row is at the origin")
	}
}

// ring returns points around a circle. With three neighbours their graph is a cycle, whose gaps shrink with the square of its length.
func ring(n int) *mat.Dense {
	x := mat.NewDense(n, 2, nil)
	for i := range n {
		x.SetRow(i, []float64{math.Cos(2 * math.Pi * float64(i) / float64(n)), math.Sin(2 * math.Pi * float64(i) / float64(n))})
	}
	return x
}

func TestSpectralResolvesTheTinyGapsOfARing(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		n := 6000
		if strings.HasSuffix(t.Name(), "/gpu") && !gputest.Large(t) {
			n = 60
		}
		model := fitSpectral(ctx, t, manifold.SpectralEmbedding{NNeighbors: 3}, ring(n))
		value := 2 * math.Pow(math.Sin(math.Pi/float64(n)), 2)
		approx.Slices(t, []float64{value, value}, model.Eigenvalues(), approx.Tolerance{Rel: 1e-7})
		for point := range slices.Chunk(reference.Elements(model.Embedding()), 2) {
			approx.Equal(t, 1/math.Sqrt(float64(n)), math.Hypot(point[0], point[1]), approx.Tolerance{Rel: 1e-5})
		}
	})
}

func TestSpectralSaysWhenItRunsOutOfIterations(t *testing.T) {
	defer func(limit int) { spectral.MaxIterations = limit }(spectral.MaxIterations)
	spectral.MaxIterations = 3
	model, err := manifold.SpectralEmbedding{NNeighbors: 3}.Fit(gputest.CPU(t), ring(1000))
	require.NoError(t, err)
	assert.False(t, model.Converged())
	assert.Equal(t, 3, model.NIter())
}

func TestSpectralTolerance(t *testing.T) {
	ctx, x := gputest.CPU(t), normal(t, 4, 1500, 3)
	s := manifold.SpectralEmbedding{NNeighbors: 8, NComponents: 5, EigenTol: new(0.0)}
	exact := fitSpectral(ctx, t, s, x)
	for _, tolerance := range []float64{1e-2, 1e-5, 1e-8} {
		s.EigenTol, s.RandomState = &tolerance, 1
		model := fitSpectral(ctx, t, s, x)
		assert.LessOrEqual(t, model.NIter(), exact.NIter())
		for j := range s.NComponents {
			want, got := mat.Col(nil, j, exact.Embedding()), mat.Col(nil, j, model.Embedding())
			assert.Less(t, floats.Distance(want, got, 2), tolerance*floats.Norm(want, 2))
		}
	}
}

func TestSpectralOfManyComponents(t *testing.T) {
	rows, _ := blobs(5, 330, 2, 1, 0)
	weights := rbfWeights(rows, 4)
	weights.Apply(func(_, _ int, w float64) float64 { return math.Round(64*w) / 64 }, weights)
	requireEigenmap(t, weights, fitSpectral(gputest.CPU(t), t, manifold.SpectralEmbedding{Affinity: data.PrecomputedAffinity, NComponents: 70}, weights))
}

func TestSpectralAgreesBetweenBackEndsOnSmallInputs(t *testing.T) {
	// Copies all choose the same few rows, which then have more arcs than one thread sums.
	copies, _ := blobs(6, 40, 2, 1, 0)
	copies = append(copies, slices.Repeat(copies[:1], 1100)...)
	rough := new(1e-2)
	for name, c := range map[string]struct {
		manifold.SpectralEmbedding
		x mat.Matrix
	}{
		"hubs":        {manifold.SpectralEmbedding{NNeighbors: 4, EigenTol: rough}, fromRows(t, copies)},
		"wide blocks": {manifold.SpectralEmbedding{NNeighbors: 5, NComponents: 28, EigenTol: rough}, normal(t, 7, 131, 2)},
		"kernel":      {manifold.SpectralEmbedding{Affinity: data.RBFAffinity, EigenTol: rough}, normal(t, 8, 70, 3)},
	} {
		want, got := fitSpectral(gputest.CPU(t), t, c.SpectralEmbedding, c.x), fitSpectral(gputest.GPU(t), t, c.SpectralEmbedding, c.x)
		require.Equal(t, reference.Elements(want.Embedding()), reference.Elements(got.Embedding()), name)
	}
}

func TestSpectralAgreesBetweenBackEndsOnLongLists(t *testing.T) {
	gputest.RequireReal(t)
	x := normal(t, 9, 6000, 5)
	want, got := fitSpectral(gputest.CPU(t), t, manifold.SpectralEmbedding{}, x), fitSpectral(gputest.GPU(t), t, manifold.SpectralEmbedding{}, x)
	require.Equal(t, reference.Elements(want.Embedding()), reference.Elements(got.Embedding()))
}

func TestSpectralOfLongLists(t *testing.T) {
	const n, k = 330, 280
	x, weights := normal(t, 10, n, 3), mat.NewDense(n, n, nil)
	lists, err := neighbors.NearestNeighbors{}.Fit(gputest.CPU(t), x)
	require.NoError(t, err)
	found, err := lists.KNeighbors(gputest.CPU(t), x, k)
	require.NoError(t, err)
	for i, j := range found.Indices {
		if row := i / k; row != j {
			weights.Set(row, j, weights.At(row, j)+0.5)
			weights.Set(j, row, weights.At(j, row)+0.5)
		}
	}
	requireEigenmap(t, weights, fitSpectral(gputest.CPU(t), t, manifold.SpectralEmbedding{NNeighbors: k}, x))
}

func TestSpectralOfALargeInput(t *testing.T) {
	x, s := largeRows(t, 20), manifold.SpectralEmbedding{NNeighbors: 8, NComponents: 9}
	got := fitSpectral(gputest.CPU(t), t, s, x)
	require.True(t, got.ApproximateNeighbors())
	if gputest.Thorough(t) {
		require.Equal(t, reference.Elements(got.Embedding()), reference.Elements(fitSpectral(gputest.GPU(t), t, s, x).Embedding()))
	}
	s.ExactNeighbors = true
	exact := fitSpectral(gputest.CPU(t), t, s, x)
	require.False(t, exact.ApproximateNeighbors())
	approx.Equal(t, trustworthiness(t, x, exact.Embedding()), trustworthiness(t, x, got.Embedding()), approx.Tolerance{Abs: 0.01})
}

func TestSpectralRefuses(t *testing.T) {
	rbf, given := manifold.SpectralEmbedding{Affinity: data.RBFAffinity, NComponents: 1}, manifold.SpectralEmbedding{Affinity: data.PrecomputedAffinity, NComponents: 1}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for cause, c := range map[string]struct {
			manifold.SpectralEmbedding
			x *mat.Dense
		}{
			"a graph needs at least 2":                {rbf, mat.NewDense(1, 2, nil)},
			"less than the number of rows in X, 2":    {manifold.SpectralEmbedding{}, mat.NewDense(2, 1, []float64{0, 1})},
			"NNeighbors":                              {manifold.SpectralEmbedding{NNeighbors: 1}, ring(5)},
			"underflows with a Gamma of 1; lower it":  {rbf, mat.NewDense(3, 1, []float64{0, 100, 200})},
			"no two rows have any affinity":           {given, mat.NewDense(2, 2, []float64{1, 0, 0, 1})},
			"negative affinity -1 at row 1, column 0": {given, mat.NewDense(2, 2, []float64{0, 1, -1, 0})},
			"NaN": {given, mat.NewDense(2, 2, []float64{0, math.NaN(), 1, 0})},
			"number of columns in X, a precomputed af": {given, ring(5)},
		} {
			_, err := c.Fit(ctx, c.x)
			assert.ErrorIs(t, err, data.ErrInvalidInput, cause)
			assert.ErrorContains(t, err, cause)
		}
	})
}
