package testtrees

import (
	"math"
	"math/rand/v2"

	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Case is a model and rows for it.
type Case struct {
	Ensemble ops.Ensemble
	Link     ops.Link
	X        matrix.Host
}

// awkward has the values at which rounding, signs and codes could send a row the wrong way.
var awkward = []float64{
	0, math.Copysign(0, -1), 0.1, -0.1, 1. / 3, 0.5, -0.5, -1, 1, 2, 3, 2.5, 31, 32, 33, 63, 64, 95, 96, 1<<24 + 1, 1 << 30, 1 << 31, 1 << 32, 1e10,
	ops.NearZero, -ops.NearZero, 1e-46, -1e-46, 1e-300, -1e-300, 3e38, -3e38, 1e100, -1e100,
}

// number returns an awkward value, or a neighbour of one in either precision.
func number(r *rand.Rand) float64 {
	v, toward := awkward[r.IntN(len(awkward))], math.Inf(r.IntN(2)-1)
	switch r.IntN(8) {
	case 0:
		return math.Nextafter(v, toward)
	case 1:
		return float64(math.Nextafter32(float32(min(max(v, -3e38), 3e38)), float32(toward)))
	case 2, 3:
		return float64(r.IntN(8))
	default:
		return v
	}
}

// Draw returns a case with every kind of input, test and leaf, and up to this many rows, columns and trees.
func Draw(t *rapid.T, rows, cols, trees int) Case {
	r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	rows, cols, trees = 1+r.IntN(rows), rapid.IntRange(1, cols).Draw(t, "cols"), r.IntN(trees+1)
	isPlain, hasVectors := rapid.Bool().Draw(t, "plain"), rapid.Bool().Draw(t, "vector leaves")
	c := Case{Link: ops.Link{Func: ops.LinkFunc(r.IntN(int(ops.StepLink) + 1)), Divisor: float64(r.IntN(4)), Scale: float64(r.IntN(3)) * 0.7}}
	e := &c.Ensemble
	for range rapid.SampledFrom([]int{1, 1, 2, 3, 20}).Draw(t, "outputs") {
		e.Base = append(e.Base, r.NormFloat64())
	}
	for range 1 + r.IntN(2*cols) {
		in := ops.TreeInput{Col: r.IntN(cols), ZeroIsMissing: !isPlain && r.IntN(4) == 0, Float32Code: !isPlain && r.IntN(4) == 0}
		if !isPlain && r.IntN(4) == 0 {
			in.Lookup = []float64{number(r), math.NaN(), number(r), number(r), number(r), number(r)}[:r.IntN(7)]
		}
		e.Inputs = append(e.Inputs, in)
	}
	for range trees {
		tree := ops.Tree{Output: r.IntN(len(e.Base)), Width: 1}
		if hasVectors {
			tree.Width += r.IntN(len(e.Base) - tree.Output)
		}
		growRandomly(r, &tree, len(e.Inputs), !isPlain && r.IntN(2) == 0)
		e.Trees = append(e.Trees, tree)
	}
	if stride := cols + r.IntN(2); rapid.Bool().Draw(t, "float32") {
		c.X = randomRows[float32](r, rows, cols, stride)
	} else {
		c.X = randomRows[float64](r, rows, cols, stride)
	}
	return c
}

func growRandomly(r *rand.Rand, t *ops.Tree, inputs int, hasSets bool) {
	leaves := 1 + r.IntN(20)
	for range leaves * t.Width {
		t.Values = append(t.Values, float64(r.IntN(3)-1)*r.ExpFloat64())
	}
	t.Nodes = []ops.Node{ops.Leaf(0)}
	for range r.IntN(40) {
		at := len(t.Nodes) - 1 - r.IntN(min(len(t.Nodes), 6))
		if !t.Nodes[at].IsLeaf() {
			continue
		}
		n := ops.Node{Threshold: number(r), Child: int32(len(t.Nodes)), Test: ops.TestOf(r.IntN(inputs)) | ops.Test(r.IntN(2))}
		if words := r.IntN(4); hasSets && r.IntN(2) == 0 {
			n.Threshold, n.Test = float64(len(t.Sets)), n.Test|ops.Categorical
			t.Sets = append(t.Sets, []uint32{uint32(words), r.Uint32(), r.Uint32(), r.Uint32()}[:1+words]...)
		} else if r.IntN(16) == 0 {
			n.Threshold = math.Inf(r.IntN(2) - 1)
		}
		t.Nodes[at] = n
		t.Nodes = append(t.Nodes, ops.Leaf(r.IntN(leaves)), ops.Leaf(r.IntN(leaves)))
	}
	for i, hasCovers := 0, r.IntN(2) == 0; hasCovers && i < len(t.Nodes); i++ {
		t.Covers = append(t.Covers, float32(r.IntN(3)))
	}
}

func randomRows[T matrix.Float](r *rand.Rand, rows, cols, stride int) matrix.Host {
	values := make([]T, (rows-1)*stride+cols)
	for i := range values {
		if values[i] = T(number(r)); r.IntN(8) == 0 || math.IsInf(float64(values[i]), 0) {
			values[i] = T(math.Copysign(math.NaN(), r.NormFloat64()))
		}
		if i%stride >= cols {
			values[i] = T(math.Inf(1)) // between the rows, where nothing may read
		}
	}
	return matrix.HostOf(rows, cols, stride, values)
}
