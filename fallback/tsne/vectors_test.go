package tsne

import (
	"math"
	"math/bits"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/gpuaccel/gpuaccel/fallback/graph"
	"github.com/gpuaccel/gpuaccel/fallback/internal/workers"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

func TestAssemblyHasTheBitsOfPlainGo(t *testing.T) {
	if !useAssembly {
		t.Skip("this processor has no assembly")
	}
	defer func() { useAssembly = true }()
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{3, 45} {
		edges := ops.Adjacency{Offsets: []int64{0}}
		for degree := range n {
			for range degree {
				edges.List = append(edges.List, ops.Arc{To: random.Int32N(int32(n)), Weight: random.Float32()})
			}
			edges.Offsets = append(edges.Offsets, int64(len(edges.List)))
		}
		box := ops.Box{High: [3]float32{70, 70}}
		for _, c := range []struct {
			dims int
			mesh *ops.Mesh
		}{{2, nil}, {3, nil}, {2, ops.NewMesh(box, 0.5)}} {
			start := make([]float32, n*c.dims)
			for i := range start {
				start[i] = 70 * random.Float32()
			}
			forces := func(assembly bool) [][]float32 {
				useAssembly = assembly
				d, err := (&affinities{CSR: graph.CSR{Pool: workers.New(t.Context()), Adjacency: edges}}).Descent(slices.Clone(start), c.dims)
				require.NoError(t, err)
				_, err = d.Step(ops.DescentStep{Attraction: 1, Repulsion: 1, Restart: true}, c.mesh)
				require.NoError(t, err)
				return [][]float32{d.(*descent).attraction, d.(*descent).repulsion, d.(*descent).gradient}
			}
			assert.Equal(t, forces(false), forces(true), "%d points in %d dimensions, with the mesh %v", n, c.dims, c.mesh)
		}
	}
}

func TestTransformIsTheDiscreteFourierTransform(t *testing.T) {
	const n, lane = 1024, 5
	random, line, values := rand.New(rand.NewPCG(1, 2)), make([]complexes, n), make([]complex128, n)
	for i := range line {
		line[i].re[lane], line[i].im[lane] = random.Float32(), random.Float32()
		values[i] = complex(float64(line[i].re[lane]), float64(line[i].im[lane]))
	}
	at := func(i int) complex128 { return complex(float64(line[i].re[lane]), float64(line[i].im[lane])) }
	transform(line)
	for k, want := range fourier.NewCmplxFFT(n).Coefficients(nil, values) {
		require.Less(t, cmplx.Abs(at(int(bits.Reverse16(uint16(k))>>6))-want), 1e-3, "frequency %d", k)
	}
	transformBack(line)
	for i, want := range values {
		require.Less(t, cmplx.Abs(at(i)/n-want), 1e-6, "value %d", i)
	}
}

func TestLogarithm(t *testing.T) {
	for x := float32(1e-30); x < 1e30; x *= 1.07 {
		want := math.Log(float64(x))
		require.Less(t, math.Abs(float64(logarithm(x))-want), 2e-7*max(math.Abs(want), 1), "of %g", x)
	}
}
