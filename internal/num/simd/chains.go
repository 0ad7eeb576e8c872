package simd

import "math"

//go:generate go run -C ../../../tools ./asmgen -group chains -out ../internal/num/simd/chains_amd64.s -stubs ../internal/num/simd/chains_stubs_amd64.go -pkg simd

// ChainPanels is rows packed for [ChainPanels.Sum]: strips of eight rows, each of them columns x 8. It has whole panels of
// PanelRows rows.
type ChainPanels struct {
	Values []float64
	Cols   int
}

// Put sets the rows from first on, which is the start of a panel.
func (p ChainPanels) Put(first int, rows Block[float64]) {
	for i := 0; i < rows.Rows; i += stripRows {
		Transpose(Packed(p.Values[(first+i)*p.Cols:][:stripRows*p.Cols], stripRows), rows.Slice(i, min(i+stripRows, rows.Rows)))
	}
}

// Get copies one of the rows.
func (p ChainPanels) Get(values []float64, row int) {
	strip := p.Values[row/stripRows*stripRows*p.Cols+row%stripRows:]
	for col := range values {
		values[col] = strip[col*stripRows]
	}
}

// Sum sums a term over the columns of each row of a, with each packed row from first on, which is the start of a panel.
// Each sum is one chain from zero in the order of the columns, by fused multiply-adds, as a float64 tensor core forms it.
// The rows of out must have room for whole panels.
func (p ChainPanels) Sum(term Term, out, a Block[float64], first int) {
	fastestChains.sum(term, out, a, p.Values[first*p.Cols:])
}

// ChainNorm is the squared length of a row, to the bit as [ChainPanels.Sum] finds its product with itself.
func ChainNorm(x []float64) (sum float64) {
	for _, v := range x {
		sum = math.FMA(v, v, sum)
	}
	return sum
}

// ChainNorms writes the ChainNorm of each row. A chain waits for each of its steps, so it runs four at once.
func ChainNorms(out []float64, x Block[float64]) {
	i := 0
	for ; i+4 <= x.Rows; i += 4 {
		a := x.Row(i)
		b, c, d := x.Row(i + 1)[:len(a)], x.Row(i + 2)[:len(a)], x.Row(i + 3)[:len(a)]
		var s0, s1, s2, s3 float64
		for col, v := range a {
			s0, s1, s2, s3 = math.FMA(v, v, s0), math.FMA(b[col], b[col], s1), math.FMA(c[col], c[col], s2), math.FMA(d[col], d[col], s3)
		}
		out[i], out[i+1], out[i+2], out[i+3] = s0, s1, s2, s3
	}
	for ; i < x.Rows; i++ {
		out[i] = ChainNorm(x.Row(i))
	}
}

// chainSums is a GEMM micro-kernel. Its strides are in bytes.
type chainSums func(out *float64, outStride int, a *float64, aStride int, b *float64, depth int)

type chainTile struct {
	rows, strips int
	terms        [3]chainSums
}

// chainKernel has a tile for several rows, and one for each row that is left over.
type chainKernel struct {
	name            string
	several, single chainTile
}

var (
	plainChains   = &chainKernel{name: "go"}
	fastestChains = append(vectorChains(), plainChains)[0]
)

func (k *chainKernel) sum(term Term, out, a Block[float64], strips []float64) {
	out.Cols = padded(out.Cols, PanelRows)
	_, _, strips = out.Bytes(), a.Bytes(), strips[:out.Cols*a.Cols]
	if k == plainChains {
		chainSumsGo(term, out, a, strips)
		return
	}
	whole := a.Rows - a.Rows%k.several.rows
	k.several.sum(term, out, a, strips, 0, whole)
	k.single.sum(term, out, a, strips, whole, a.Rows)
}

func (t *chainTile) sum(term Term, out, a Block[float64], strips []float64, start, end int) {
	for j := 0; j < out.Cols && start < end; j += t.strips * stripRows {
		for i := start; i < end; i += t.rows {
			t.terms[term](&out.Values[i*out.Stride+j], out.strideBytes(), &a.Values[i*a.Stride], a.strideBytes(), &strips[j*a.Cols], a.Cols)
		}
	}
}

func chainSumsGo(term Term, out, a Block[float64], strips []float64) {
	for j := 0; j < out.Cols; j += 4 {
		strip := strips[j/stripRows*stripRows*a.Cols+j%stripRows:]
		for i := range a.Rows {
			var s0, s1, s2, s3 float64
			for col, x := range a.Row(i) {
				y := (*[4]float64)(strip[col*stripRows:])
				switch term {
				case SquaredTerm:
					d0, d1, d2, d3 := x-y[0], x-y[1], x-y[2], x-y[3]
					s0, s1, s2, s3 = math.FMA(d0, d0, s0), math.FMA(d1, d1, s1), math.FMA(d2, d2, s2), math.FMA(d3, d3, s3)
				case AbsoluteTerm:
					s0, s1, s2, s3 = s0+math.Abs(x-y[0]), s1+math.Abs(x-y[1]), s2+math.Abs(x-y[2]), s3+math.Abs(x-y[3])
				default:
					s0, s1, s2, s3 = math.FMA(x, y[0], s0), math.FMA(x, y[1], s1), math.FMA(x, y[2], s2), math.FMA(x, y[3], s3)
				}
			}
			*(*[4]float64)(out.Values[i*out.Stride+j:]) = [4]float64{s0, s1, s2, s3}
		}
	}
}

// Expand turns a row's dot products with others into squared distances, given the squared lengths of the row and of the others.
// Round-off cannot make one negative.
func Expand(products []float64, norm float64, norms []float64) {
	done, norms := vectorLen(len(products)), norms[:len(products)]
	if done > 0 {
		expandAVX2(&products[0], &norms[0], done/4, norm)
	}
	for i := done; i < len(products); i++ {
		products[i] = max(math.FMA(-2, products[i], norm+norms[i]), 0)
	}
}
