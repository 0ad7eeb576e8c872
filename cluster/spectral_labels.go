package cluster

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// The ways to turn rows x k eigenvectors into labels. Each may overwrite them.

func (s *SpectralClustering) kMeansLabels(ctx context.Context, vectors simd.Block[float64]) ([]int32, error) {
	model, err := KMeans{NClusters: s.NClusters, NInit: s.NInit, RandomState: s.RandomState}.Fit(ctx, mat.NewDense(vectors.Rows, vectors.Cols, vectors.Values))
	if err != nil {
		return nil, err
	}
	labels := hostmemory.Make[int32](vectors.Rows)
	for row, label := range model.Labels() {
		labels[row] = int32(label)
	}
	return labels, nil
}

// clusterQR picks k rows that are far from dependent, by the pivots of Gram-Schmidt, and rotates them as near to the axes as
// they go. A row's label is then its axis of greatest magnitude.
func clusterQR(ctx context.Context, vectors simd.Block[float64]) ([]int32, error) {
	k := vectors.Cols
	left, squares := simd.Packed(hostmemory.Clone(vectors.Values), k), hostmemory.Make[float64](vectors.Rows)
	pivots, direction := mat.NewDense(k, k, hostmemory.Make[float64](k*k)), make([]float64, k)
	for j := range k {
		err := parallel.Each(ctx, left.Rows, func(i int) {
			row := left.Row(i)
			simd.AddScaled(row, -simd.Dot(row, nil, direction), direction)
			squares[i] = simd.Dot(row, nil, row)
		})
		if err != nil {
			return nil, err
		}
		pivot := floats.MaxIdx(squares)
		pivots.SetRow(j, vectors.Row(pivot))
		floats.ScaleTo(direction, simd.InverseNorm(left.Row(pivot)), left.Row(pivot))
		clear(left.Row(pivot)) // or what rounding leaves of a huge row would be chosen again
	}
	axes, err := nearestOrthogonal(pivots)
	if err != nil {
		return nil, err
	}
	labels := hostmemory.Make[int32](vectors.Rows)
	return labels, labelByAxes(ctx, labels, vectors, axes, math.Abs)
}

// discretize puts the rows on the unit sphere, and then alternates between labelling each by its nearest axis and turning the axes
// towards their rows' sums.
func discretize(ctx context.Context, vectors simd.Block[float64], seed uint64) ([]int32, error) {
	const maxIterations = 21 // as in scikit-learn
	axes, err := firstAxes(ctx, vectors, seed)
	labels, before := hostmemory.Make[int32](vectors.Rows), hostmemory.Make[int32](vectors.Rows)
	for iteration := 0; err == nil && iteration < maxIterations; iteration++ {
		labels, before = before, labels
		if err = labelByAxes(ctx, labels, vectors, axes, func(v float64) float64 { return v }); err != nil || slices.Equal(labels, before) {
			break
		}
		if axes, err = sumsByLabel(ctx, vectors, labels); err == nil {
			axes, err = nearestOrthogonal(axes)
		}
	}
	return labels, err
}

// sumsByLabel adds up blocks of rows and then the blocks, so that the number of cores changes nothing.
func sumsByLabel(ctx context.Context, vectors simd.Block[float64], labels []int32) (*mat.Dense, error) {
	k := vectors.Cols
	blockRows := max(1<<14, 16*k)
	sums := hostmemory.Make[float64](parallel.CeilDiv(vectors.Rows, blockRows) * k * k)
	err := parallel.Blocks(ctx, parallel.Workers(), vectors.Rows, blockRows, func(_, start, end int) {
		own := simd.Packed(sums[start/blockRows*k*k:][:k*k], k)
		for row := start; row < end; row++ {
			floats.Add(own.Row(int(labels[row])), vectors.Row(row))
		}
	})
	for own := range slices.Chunk(sums[k*k:], k*k) {
		floats.Add(sums[:k*k], own)
	}
	return mat.NewDense(k, k, sums[:k*k]), err
}

// firstAxes scales the columns and then the rows to unit length. It returns a random row, and then those most nearly orthogonal to the ones before.
func firstAxes(ctx context.Context, vectors simd.Block[float64], seed uint64) (*mat.Dense, error) {
	k := vectors.Cols
	scales, overlaps := make([]float64, k), hostmemory.Make[float64](vectors.Rows)
	for row := range vectors.Rows {
		for j, value := range vectors.Row(row) {
			scales[j] += value * value
		}
	}
	for j, square := range scales {
		if square > 0 {
			scales[j] = 1 / math.Sqrt(square)
		}
	}
	err := parallel.Each(ctx, vectors.Rows, func(i int) {
		row := vectors.Row(i)
		floats.Mul(row, scales)
		inverse := simd.InverseNorm(row)
		if floats.Scale(inverse, row); inverse == 0 { // an isolated row, which has no direction to offer
			overlaps[i] = math.Inf(1)
		}
	})
	axes, next := mat.NewDense(k, k, hostmemory.Make[float64](k*k)), rand.New(rand.NewPCG(seed, 0)).IntN(vectors.Rows)
	if overlaps[next] > 0 {
		next = floats.MinIdx(overlaps)
	}
	for j := 0; err == nil && j < k; j, next = j+1, floats.MinIdx(overlaps) {
		axis := vectors.Row(next)
		axes.SetRow(j, axis)
		err = parallel.Each(ctx, vectors.Rows, func(i int) { overlaps[i] += math.Abs(simd.Dot(vectors.Row(i), nil, axis)) })
	}
	return axes, err
}

// nearestOrthogonal returns the orthogonal factor of a square matrix's polar decomposition.
func nearestOrthogonal(a *mat.Dense) (*mat.Dense, error) {
	var svd mat.SVD
	if !svd.Factorize(a, mat.SVDFull) {
		return nil, linalg.ErrNoConvergence
	}
	var u, v, product mat.Dense
	svd.UTo(&u)
	svd.VTo(&v)
	product.Mul(&u, v.T())
	return &product, nil
}

// labelByAxes gives each row the first axis, among the rows of a matrix, whose product with it has the greatest score.
func labelByAxes(ctx context.Context, labels []int32, vectors simd.Block[float64], axes *mat.Dense, score func(float64) float64) error {
	k := vectors.Cols
	return parallel.Blocks(ctx, parallel.Workers(), vectors.Rows, 1+(1<<20)/(k*k), func(_, start, end int) {
		products := make([]float64, k)
		for row := start; row < end; row++ {
			simd.Dots(products, simd.Packed(axes.RawMatrix().Data, k), nil, vectors.Row(row))
			for j, product := range products {
				products[j] = score(product)
			}
			labels[row] = int32(floats.MaxIdx(products))
		}
	})
}
