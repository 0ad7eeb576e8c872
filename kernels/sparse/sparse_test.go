package sparse

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
)

// ragged draws rows of the given lengths, with values from draw. Its offsets start at 3, as those of a slice do.
func ragged[T matrix.Float](cols int, lengths []int, draw func(*rand.Rand) float64) matrix.CSR {
	random := rand.New(rand.NewPCG(uint64(cols), uint64(len(lengths))))
	offsets, indices, values := []int{3}, make([]int32, 3), make([]T, 3)
	for _, length := range lengths {
		for _, col := range slices.Sorted(slices.Values(random.Perm(cols)[:length])) {
			indices, values = append(indices, int32(col)), append(values, T(draw(random)))
		}
		offsets = append(offsets, len(values))
	}
	return matrix.CSROf(cols, offsets, indices, values)
}

// smallInteger makes every sum exact, in any order.
func smallInteger(r *rand.Rand) float64 { return float64(r.IntN(9) - 4) }

func drawn[T matrix.Float](n int, draw func(*rand.Rand) float64) []T {
	random, values := rand.New(rand.NewPCG(uint64(n), 7)), make([]T, n)
	for i := range values {
		values[i] = T(draw(random))
	}
	return values
}

func put[T matrix.Float](s *gpu.Session, layout Dense, values []T) Dense {
	padded := make([]T, layout.Rows*layout.Stride)
	for row := range layout.Rows {
		copy(padded[row*layout.Stride:], values[row*layout.Cols:][:layout.Cols])
	}
	layout.Values = gpu.Put(s, padded)
	return layout
}

func get[T matrix.Float](s *gpu.Session, d Dense) (values []T, err error) {
	padded := make([]T, d.Rows*d.Stride)
	err = gpu.Get(s, padded, d.Values)
	for row := range d.Rows {
		values = append(values, padded[row*d.Stride:][:d.Cols]...)
	}
	return values, err
}

// checkProducts compares X B and X'(X B) with a plain loop, over several passes.
func checkProducts[T matrix.Float](t *testing.T, c matrix.CSR, most limits, width int, term Term, shifted bool) {
	b, shift := drawn[T](c.Cols*width, smallInteger), make([]float64, c.Cols)
	f := drawn[T](c.Rows*width, smallInteger)
	if shifted {
		shift = drawn[float64](c.Cols, smallInteger)
	}
	want, wantTransposed := make([]T, c.Rows*width), make([]T, c.Cols*width)
	for row := range c.Rows {
		for p := c.Offsets[row]; p < c.Offsets[row+1]; p++ {
			col := int(c.Indices[p])
			v := c.Value(p) - shift[col]
			v = map[Term]float64{Value: v, Square: v * v, Magnitude: math.Abs(v), One: 1}[term]
			for j := range width {
				want[row*width+j] += T(v) * b[col*width+j]
				wantTransposed[col*width+j] += T(v) * f[row*width+j]
			}
		}
	}
	_, isFloat32 := any(b).([]float32)
	require.NoError(t, kerneltest.InSession(gputest.GPU(t), func(s *gpu.Session) error {
		src := newSource(s, matrix.OnHostCSR(c), most)
		defer src.Close()
		onB, onF := put(s, DenseLayout(c.Cols, width, isFloat32), b), put(s, DenseLayout(c.Rows, width, isFloat32), f)
		product := Product{Term: term}
		if shifted {
			product.Shift = gpu.Put(s, shift)
		}
		for pass := range 2 {
			out, sums := NewDense(s, c.Rows, width, isFloat32), put(s, onB, make([]T, len(b)))
			err := src.Pass(func(p *Panel) {
				product.B, product.Out, product.Add, product.InOrder = onB, out.Slice(p.First, p.Rows), false, pass == 1
				p.Multiply(product)
				product.B, product.Out, product.Add = onF.Slice(p.First, p.Rows), sums, true
				p.MultiplyTransposed(product)
			})
			got, gotErr := get[T](s, out)
			gotTransposed, transposedErr := get[T](s, sums)
			require.NoError(t, cmp.Or(err, gotErr, transposedErr))
			require.True(t, slices.Equal(want, got), "X B, in pass %d", pass)
			require.True(t, slices.Equal(wantTransposed, gotTransposed), "X' F, in pass %d", pass)
		}
		return nil
	}))
}

var longRows = []int{0, 1, 512, 513, 0, 1024, 1100, 3, 600, 600, 40, 0}

func TestSmallProductsAreExact(t *testing.T) {
	tall := slices.Repeat([]int{2, 3, 0, 3}, 300)
	for _, width := range []int{1, 2, 5, 37} {
		t.Run(fmt.Sprint(width, " columns"), func(t *testing.T) {
			checkProducts[float32](t, ragged[float32](1100, longRows, smallInteger), largest, width, Value, false)
			checkProducts[float64](t, ragged[float64](3, tall, smallInteger), largest, width, Value, false)
		})
	}
	checkProducts[float64](t, ragged[float32](1100, longRows, smallInteger), limits{3, 700}, 3, Square, true)
	checkProducts[float32](t, ragged[float64](3, tall, smallInteger), limits{700, 1 << 20}, 3, Magnitude, true)
	checkProducts[float64](t, ragged[float64](70, []int{70, 1}, smallInteger), largest, 1, One, false)
	checkProducts[float64](t, ragged[float32](4, []int{0, 0}, smallInteger), largest, 4, Value, false)
}

// The rows are many enough to be uploaded in the background, through the ring.
func TestStreamedPanelsGiveTheSameProducts(t *testing.T) {
	rows := 6000
	if gputest.Large(t) {
		rows = 60_000
	}
	c := ragged[float64](100, slices.Repeat([]int{97}, rows), smallInteger)
	checkProducts[float64](t, c, limits{rows / 11, 1 << 24}, 2, Value, false)
}

func TestSmallProductsInOrderAreChainsOfSegments(t *testing.T) {
	const width = 3
	c, b := ragged[float32](1100, longRows, (*rand.Rand).NormFloat64), drawn[float64](1100*width, (*rand.Rand).NormFloat64)
	want := make([]float64, c.Rows*width)
	for i := range want {
		for start, end := c.Offsets[i/width], c.Offsets[i/width+1]; start < end; start += ops.SparseSegment {
			sum := 0.0
			for p := start; p < min(start+ops.SparseSegment, end); p++ {
				sum = math.FMA(c.Value(p), b[int(c.Indices[p])*width+i%width], sum)
			}
			want[i] += sum
		}
	}
	require.NoError(t, kerneltest.InSession(gputest.GPU(t), func(s *gpu.Session) error {
		out, onB := NewDense(s, c.Rows, width, false), put(s, DenseLayout(c.Cols, width, false), b)
		_ = Whole(s, matrix.OnHostCSR(c)).Pass(func(p *Panel) {
			p.Slice(0, 4).Multiply(Product{B: onB, Out: out, InOrder: true})
			p.Slice(4, c.Rows-4).Multiply(Product{B: onB, Out: out.Slice(4, c.Rows-4), InOrder: true})
		})
		got, err := get[float64](s, out)
		require.Equal(t, want, got)
		return err
	}))
}

func TestSmallDeviceRowsAreTakenAndChecked(t *testing.T) {
	ctx, c := gputest.GPU(t), ragged[float64](1100, longRows, (*rand.Rand).NormFloat64)
	bad := c.Offsets[7] + 1
	c.Float64s[bad] = math.Inf(1)
	x, err := data.ToDevice(ctx, matrix.Wrap[data.Matrix](matrix.OnHostCSR(c)))
	require.NoError(t, err)
	defer func() { require.NoError(t, x.Close()) }()
	require.NoError(t, kerneltest.InSession(ctx, func(s *gpu.Session) error {
		rows := []int{6, 0, 7, 6, 2}
		selected, release, err := Whole(s, matrix.Of(x)).Select(rows)
		require.NoError(t, err)
		defer release()
		got, err := selected.Gather([]int{0, 1, 2, 3, 4})
		require.Equal(t, c.Gather(rows), got)
		require.Equal(t, &data.ValueError{Input: "X", Row: 2, Col: int(c.Indices[bad]), Value: math.Inf(1)}, selected.CheckValues())
		return err
	}))
}
