package manifold

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

const (
	maxVectors   = 124  // further components start at random
	guardVectors = 3    // beyond those wanted, which widen the gap that the filter works on
	maxProducts  = 512  // with the graph. What is still unsettled by then is smooth enough for a start
	maxDegree    = 48   // between two waits
	maxGrowth    = 1000 // of one vector over another between rotations, which float32 can bear
	settledBy    = 0.01 // the relative change of an eigenvalue's distance from one
)

// subspaceWidth has room for the constant vector too.
func subspaceWidth(vectors int) int { return parallel.RoundUp(1+vectors+guardVectors, 8) }

// eigenvectors returns the first count Laplacian eigenvectors of each group, in rows of NComponents
// numbers, by subspace iteration with Chebyshev filters.
func (p *problem) eigenvectors(ctx context.Context, graph ops.Graph, parts partition, count int) ([]float32, error) {
	width := subspaceWidth(count)
	square := width * width
	space, err := graph.Subspace(parts.Groups, width, p.seed(seedSubspace))
	if err != nil {
		return nil, err
	}
	groups := len(parts.runs) - 1
	solvers, rotations, filters := make([]ritz, groups), make([]float32, groups*square), make([]ops.Chebyshev, groups)
	for done, degree := 0, -1; degree != 0; done += degree {
		p.call.Report("spectral", done, maxProducts)
		products, err := space.Products()
		if err != nil {
			return nil, err
		}
		for g := range solvers {
			runs := products[2*square*parts.runs[g] : 2*square*parts.runs[g+1]]
			if err := solvers[g].rotate(ctx, runs, width, count, rotations[g*square:][:square]); err != nil {
				return nil, err
			}
			filters[g] = solvers[g].filter(min(maxDegree, maxProducts-done))
		}
		if err := space.Refine(rotations, filters); err != nil {
			return nil, err
		}
		degree = int(ops.HighestDegree(filters))
	}
	return space.Vectors(count, p.NComponents)
}

// ritz follows one group's estimates of its eigenvalues, greatest first, the trivial one aside.
type ritz struct {
	values  []float64
	settled bool
}

// rotate writes the matrix that turns the vectors into the constant one and the best estimates of the
// eigenvectors. It is given the products over each of the group's runs.
func (r *ritz) rotate(ctx context.Context, runs []float64, width, wanted int, rotation []float32) error {
	square := width * width
	if clear(rotation); r.settled {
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
		r.settled = true
		return nil
	}
	rest := mat.NewDense(rank, width, basis[width:])
	var small, turned mat.Dense
	small.Product(rest, mat.NewSymDense(width, runs[square:2*square]), rest.T())
	values, vectors, err := linalg.Eigen(ctx, small.RawMatrix().Data, rank, rank)
	if err != nil {
		return err
	}
	turned.Mul(mat.NewDense(rank, rank, vectors), rest)
	for j := range rank {
		for i := range width {
			rotation[i*width+1+j] = float32(turned.At(j, i))
		}
	}
	r.settled = r.values != nil
	for j := range min(wanted, rank, len(r.values)) {
		r.settled = r.settled && math.Abs(values[j]-r.values[j]) <= settledBy*max(1-values[j], 1e-5)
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

// filter damps every eigenvalue from -1 up to the least estimate.
func (r *ritz) filter(mostDegree int) ops.Chebyshev {
	if r.settled {
		return ops.Chebyshev{}
	}
	cutoff := min(max(r.values[len(r.values)-1], -0.5), 1-1e-5)
	centre, gain := (cutoff-1)/2, 2/(cutoff+1)
	degree := math.Acosh(maxGrowth) / math.Acosh(gain*(1-centre))
	return ops.Chebyshev{Centre: float32(centre), Gain: float32(gain), Degree: int32(min(int(degree), mostDegree))}
}
