// Package spectral finds the smoothest eigenvectors of a graph's Laplacian. [OfGraph] and [OfKernel] converge to those of
// the whole graph. [Embed] gives a rough start for a layout: it is Chebyshev-filtered subspace iteration (Zhou, Saad, Tiago
// and Chelikowsky, 2006) in float32, on each connected component by itself.
package spectral

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

const (
	maxVectors   = 124  // further dimensions are left as zeros
	guardVectors = 3    // beyond those wanted, which widen the spectral gap that the filter works on
	maxProducts  = 512  // sparse matrix products in all, after which the vectors are returned as they are
	maxDegree    = 48   // of the filter between two Rayleigh-Ritz steps, each of which waits for the device
	maxGrowth    = 1000 // of one vector over another between those steps, which float32 can bear
	tolerance    = 0.01 // on the change in an eigenvalue at one step, relative to its distance from one
)

// Embed returns n x dims values. Within each solved component of a graph of n vertices, column j is the unit eigenvector
// of the normalised Laplacian with eigenvalue number j + 1, counting up from the trivial one as 0. All else is zero.
// report gets the progress in sparse matrix products.
func Embed(ctx context.Context, graph ops.Graph, n, dims int, seed uint64, report func(done, total int)) ([]float32, Partition, error) {
	roots, err := graph.Components()
	if err != nil {
		return nil, Partition{}, err
	}
	count := min(dims, maxVectors, n-1)
	width := parallel.RoundUp(1+count+guardVectors, 8) // the trivial vector is the first
	parts := newPartition(roots, n, min(1024, (1<<20)/(width*width)))
	if parts.Solved == 0 {
		return hostmemory.Make[float32](n * dims), parts, nil
	}
	space, err := graph.Subspace(parts.Groups, width, seed)
	if err == nil {
		err = iterate(ctx, space, parts, width, count, report)
	}
	if err != nil {
		return nil, parts, err
	}
	vectors, err := space.Vectors(count, dims)
	return vectors, parts, err
}

// iterate alternates Rayleigh-Ritz steps on the host with Chebyshev filters on the back end, until the first count
// eigenvalues of every group have converged.
func iterate(ctx context.Context, space ops.Subspace, parts Partition, width, count int, report func(done, total int)) error {
	square := width * width
	solvers, rotations, filters := make([]ritz, parts.Solved), hostmemory.Make[float32](parts.Solved*square), make([]ops.Chebyshev, parts.Solved)
	for done, degree := 0, -1; degree != 0; done += degree {
		report(done, maxProducts)
		products, err := space.Products()
		if err != nil {
			return err
		}
		errs := make([]error, len(solvers))
		err = parallel.Blocks(ctx, parallel.Workers(), len(solvers), 8, func(_, start, end int) {
			for g := start; g < end; g++ {
				runs := products[2*square*parts.runs[g] : 2*square*parts.runs[g+1]]
				errs[g] = solvers[g].rotate(ctx, runs, width, count, rotations[g*square:][:square])
			}
		})
		if err = cmp.Or(err, cmp.Or(errs...)); err != nil {
			return err
		}
		degree = 0
		for g := range solvers {
			filters[g] = solvers[g].filter(min(maxDegree, maxProducts-done))
			degree = max(degree, int(filters[g].Degree))
		}
		if err := space.Refine(rotations, filters, degree); err != nil {
			return err
		}
	}
	return nil
}

// ritz is one group's Ritz values: its estimates of the eigenvalues of P, greatest first, the trivial one aside.
type ritz struct {
	values    []float64
	converged bool
}

// rotate is the Rayleigh-Ritz step. It writes the width x width matrix that turns the vectors into the constant one
// and the Ritz vectors. It is given the products over each of the group's runs.
func (r *ritz) rotate(ctx context.Context, runs []float64, width, wanted int, rotation []float32) error {
	square := width * width
	if clear(rotation); r.converged {
		for i := range width {
			rotation[i*width+i] = 1
		}
		return nil
	}
	for run := 2 * square; run < len(runs); run += 2 * square {
		floats.Add(runs[:2*square], runs[run:][:2*square])
	}
	basis := orthonormal(mat.NewSymDense(width, runs[:square]))
	rotation[0] = float32(basis[0])
	rank := len(basis)/width - 1
	if rank == 0 {
		r.converged = true
		return nil
	}
	rest := mat.NewDense(rank, width, basis[width:])
	var projected, ritzVectors mat.Dense
	projected.Product(rest, mat.NewSymDense(width, runs[square:2*square]), rest.T())
	values, vectors, err := linalg.Eigen(ctx, projected.RawMatrix().Data, rank, rank)
	if err != nil {
		return err
	}
	ritzVectors.Mul(mat.NewDense(rank, rank, vectors), rest)
	for j := range rank {
		for i := range width {
			rotation[i*width+1+j] = float32(ritzVectors.At(j, i))
		}
	}
	r.converged = r.values != nil
	for j := range min(wanted, rank, len(r.values)) {
		r.converged = r.converged && math.Abs(values[j]-r.values[j]) <= tolerance*max(1-values[j], 1e-5)
	}
	r.values = values
	return nil
}

// orthonormal returns rows that are orthonormal under gram, by Gram-Schmidt on the unit vectors in
// turn. It leaves out those that add nothing, as in a group with few vertices.
func orthonormal(gram *mat.SymDense) (basis []float64) {
	width := gram.SymmetricDim()
	var images []float64 // gram times each row
	for i := range width {
		v, image := make([]float64, width), mat.NewVecDense(width, nil)
		v[i] = 1
		for at := 0; at < len(basis); at += width {
			floats.AddScaled(v, -floats.Dot(v, images[at:][:width]), basis[at:][:width])
		}
		image.MulVec(gram, mat.NewVecDense(width, v))
		if squared := floats.Dot(v, image.RawVector().Data); squared > 1e-10*gram.At(i, i) && squared > 0 {
			floats.Scale(1/math.Sqrt(squared), v)
			image.ScaleVec(1/math.Sqrt(squared), image)
			basis, images = append(basis, v...), append(images, image.RawVector().Data...)
		}
	}
	return basis
}

// filter returns the Chebyshev polynomial that damps every eigenvalue from -1 up to the least Ritz value.
func (r *ritz) filter(degreeLimit int) ops.Chebyshev {
	if r.converged {
		return ops.Chebyshev{}
	}
	cutoff := min(max(r.values[len(r.values)-1], -0.5), 1-1e-5)
	centre, gain := (cutoff-1)/2, 2/(cutoff+1)
	degree := math.Acosh(maxGrowth) / math.Acosh(gain*(1-centre))
	return ops.Chebyshev{Centre: float32(centre), Gain: float32(gain), Degree: int32(min(int(degree), degreeLimit))}
}
