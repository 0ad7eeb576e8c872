package linalg

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// The matrices here are scaled so that their greatest entry is near one.
const (
	roundingUnit = 0x1p-53
	// leastSquare is where squares are taken for zero, well before they underflow.
	leastSquare = 0x1p-900
)

// tridiagonalize reduces a by Householder's method, from its last row up, and leaves each row's reflection
// in it. a is as simd.Reduce takes it, with zeros past n. offDiagonal[i] joins rows i and i + 1.
func tridiagonalize(ctx context.Context, a simd.Block[float64], n int) (diagonal, offDiagonal []float64, err error) {
	diagonal, offDiagonal = make([]float64, n), make([]float64, n)
	// A step's rank-two update, by v and w, is deferred and fused with the next step's pass over the matrix.
	vectors := new(simd.Buffer).Block(4, a.Cols)
	v, w, u, p := vectors.Row(0), vectors.Row(1), vectors.Row(2), vectors.Row(3)
	partials := new(simd.Buffer).Block(bands(a.Rows), a.Cols)
	for m := n - 1; m >= 0; m-- {
		if m%16 == 0 && ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
		row := a.Row(m)[:m+1]
		floats.AddScaled(row, -v[m], w[:m+1])
		floats.AddScaled(row, -w[m], v[:m+1])
		if diagonal[m], v[m], w[m] = row[m], 0, 0; m == 0 {
			break
		}
		offDiagonal[m-1] = makeReflection(row[:m])
		clear(u[copy(u, row[:m]):])
		reduce(a, parallel.RoundUp(m, 4), v, w, u, p, partials)
		clear(p[m:])
		floats.AddScaled(p[:m], -simd.Dot(u[:m], nil, p)/2, u[:m])
		v, w, u, p = u, p, v, w
	}
	return diagonal, offDiagonal, nil
}

// bands returns how many cores can usefully share a step on n rows. Under four, waking them costs what they save.
func bands(n int) int {
	if count := n * n >> 17; count >= 4 {
		return min(count, 32)
	}
	return 0
}

// reduce is simd.Reduce of the first n rows, in bands of equal area whose products are added in order.
func reduce(a simd.Block[float64], n int, v, w, u, p []float64, partials simd.Block[float64]) {
	count := bands(n)
	if count == 0 {
		simd.Reduce(a, 0, n, v, w, u, p)
		return
	}
	edge := func(band int) int { return 4 * int(float64(n/4)*math.Sqrt(float64(band)/float64(count))) }
	_ = parallel.Blocks(context.Background(), parallel.Workers(), count, 1, func(_, band, next int) {
		simd.Reduce(a, edge(band), edge(next), v, w, u, partials.Row(band))
	})
	clear(p)
	for band := range count {
		floats.Add(p[:edge(band+1)], partials.Row(band)[:edge(band+1)])
	}
}

// makeReflection replaces x by u such that I - u u' maps x onto its last axis, and returns where on it.
func makeReflection(x []float64) (image float64) {
	last := len(x) - 1
	others := simd.Dot(x[:last], nil, x)
	if others < leastSquare {
		image = x[last]
		clear(x)
		return image
	}
	image = -math.Copysign(math.Sqrt(others+x[last]*x[last]), x[last])
	x[last] -= image
	floats.Scale(1/math.Sqrt(-image*x[last]), x)
	return image
}

// qlStep is the rotations of one QL step, which acted on the rows from first on, in reverse order.
type qlStep struct {
	first     int
	rotations [][2]float64
}

// After strictSteps on one eigenvalue, accuracy relative to the whole matrix will do.
const strictSteps, maxSteps = 20, 100

// diagonalize runs the implicit QL algorithm, and leaves the eigenvalues in diagonal. It keeps the rotations, of which
// there are usually about n², in spare until that is full.
func diagonalize(ctx context.Context, diagonal, offDiagonal []float64, spare [][2]float64) (steps []qlStep, err error) {
	n := len(diagonal)
	for first := range n {
		if first%16 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		for tries, floor := 0, leastSquare; ; tries++ {
			if tries == strictSteps {
				floor = roundingUnit * roundingUnit
			}
			last := first
			for last < n-1 && offDiagonal[last]*offDiagonal[last] > floor+roundingUnit*roundingUnit*math.Abs(diagonal[last]*diagonal[last+1]) {
				last++
			}
			if last == first {
				break
			}
			if tries == maxSteps {
				return nil, ErrNoConvergence
			}
			count := last - first
			if len(spare) < count {
				spare = make([][2]float64, n*min(n, 64))
			}
			chase(diagonal[first:last+1], offDiagonal[first:last+1], spare[:count])
			steps, spare = append(steps, qlStep{first, spare[:count]}), spare[count:]
		}
	}
	return steps, nil
}

// chase is one QL step on an unreduced block, by bulge chasing, with Wilkinson's shift from its first two rows.
func chase(diagonal, offDiagonal []float64, rotations [][2]float64) {
	last := len(rotations)
	ratio := (diagonal[1] - diagonal[0]) / (2 * offDiagonal[0])
	pivot := diagonal[last] - diagonal[0] + offDiagonal[0]/(ratio+math.Copysign(math.Hypot(ratio, 1), ratio))
	cos, sin, sinSquared, moved := 1.0, 1.0, 1.0, 0.0
	for i := last - 1; i >= 0; i-- {
		bulge, kept, lower := sin*offDiagonal[i], cos*offDiagonal[i], diagonal[i+1]-moved
		// The pivot is the loop's critical path, so it is computed with one division and no square root.
		square := sinSquared*(offDiagonal[i]*offDiagonal[i]) + pivot*pivot
		length, inverse, mixed := math.Sqrt(square), 1/square, (diagonal[i]-lower)*bulge+2*kept*pivot
		cos, sin, sinSquared = pivot*inverse*length, bulge*inverse*length, bulge*bulge*inverse
		if square < leastSquare {
			cos, sin, length = tinyRotation(pivot, bulge)
			bulge, pivot, inverse, sinSquared, mixed = sin, cos, 1, sin*sin, (diagonal[i]-lower)*sin+2*kept*cos
		}
		moved, pivot = bulge*inverse*mixed, pivot*inverse*mixed-kept
		diagonal[i+1], offDiagonal[i+1], rotations[i][0], rotations[i][1] = lower+moved, length, cos, sin
	}
	diagonal[0] -= moved
	offDiagonal[0], offDiagonal[last] = pivot, 0
}

func tinyRotation(a, b float64) (cos, sin, length float64) {
	const magnified = 0x1p600
	if length = math.Hypot(a*magnified, b*magnified); length == 0 {
		return 1, 0, 0
	}
	return a * magnified / length, b * magnified / length, length / magnified
}
