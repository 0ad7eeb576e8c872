package ops

import (
	"math"
	"math/bits"
	"sync"
)

// Mesh is a grid over the plane, on which a [Descent] sums the repulsion of all pairs in near-linear time. The method is that of
// smooth particle-mesh Ewald sums (Essmann and others, 1995), with no short-range part, since the similarity w is smooth.
//
//  1. Each point spreads a charge of one over 4 x 4 nodes, by cubic B-splines and in fixed point.
//  2. The FFT convolves the charges with w, and undoes the splines' blur. That gives the potential: the sum of w over the points.
//  3. The same splines interpolate the potential at each point. The repulsion is minus half its gradient, so it needs no
//     convolution of its own.
//  4. Each point's effect on itself is taken out. It varies across a cell, and on a sparse map would pin the points to the grid.
//
// On a small map w is nearly one everywhere, and its slope would be lost to round-off. So what is convolved is
// (w - Floor) / Spacing², where Floor is the least w on the grid.
type Mesh struct {
	Origin  [2]float32 // the least coordinates
	Spacing float32    // of the nodes
	Nodes   [2]int     // how many may get a charge, along x and y; even
	Period  [2]int     // the lengths of the FFTs: powers of two, and over twice Nodes, so that nothing wraps around
	// Ripple describes a point's own part of its potential. At the fractions x and y of a cell, that is more than at a node by about
	// Ripple[0] (u(x) + u(y)) + Ripple[1] u(x) u(y), where u(f) = f² (1 - f)² is the shape of a cubic spline's error.
	Ripple [2]float32
}

// The range of a mesh's longer period. The least keeps the spacing fine while the points are in tight clumps.
const (
	minPeriod = 256
	MaxPeriod = 4096
)

// ChargeScale is a charge of one, in fixed point.
const ChargeScale = 1 << 24

// NewMesh returns the smallest mesh over a box whose nodes are at most about this far apart, unless that would pass MaxPeriod.
// The spacing is rounded up to three bits, so that it seldom changes, and the spectrum of w can be kept from step to step.
func NewMesh(box Box, widest float64) *Mesh {
	// Undoing the blur spreads the kink where w wraps around, by a factor of 0.27 for each node.
	const margin, stencil, finest = 6, 4, 0x1p-50
	m := &Mesh{Origin: [2]float32(box.Low[:2])}
	spans := [2]float32{box.High[0] - box.Low[0], box.High[1] - box.Low[1]}
	spacing := math.Inf(1)
	for period := minPeriod; period <= MaxPeriod && spacing > widest; period *= 2 {
		spacing = float64(max(spans[0], spans[1])) / float64(period/2-margin-stencil-2)
	}
	fraction, exponent := math.Frexp(max(spacing, finest))
	m.Spacing = float32(math.Ldexp(math.Ceil(8*fraction)/8, exponent))
	for d, span := range spans {
		m.Nodes[d] = (int(span*m.Density()) + stencil + 1) &^ 1
		m.Period[d] = 2 << bits.Len(uint(m.Nodes[d]+margin-1))
	}
	m.Ripple = ripple(float64(m.Spacing))
	return m
}

// ripple fits a mesh's Ripple at the middle of a cell and of its sides.
func ripple(spacing float64) [2]float32 {
	const peak = 1.0 / 16 // of u
	var side, middle float64
	for i, a := range halfwayLags() {
		for j, b := range halfwayLags() {
			square := float64(i*i + j*j)
			drop := -square / math.FMA(spacing*spacing, square, 1)
			if middle = math.FMA(a*b, drop, middle); j == 0 {
				side = math.FMA(a, drop, side)
			}
		}
	}
	return [2]float32{float32(side / peak), float32(math.FMA(-2, side, middle) / (peak * peak))}
}

// halfwayLags returns how much of a point's effect on itself passes between nodes that are 0, 1, 2 and so on apart along an axis,
// if it lies halfway between two. That is the cosine series of the squared response of spline interpolation there.
var halfwayLags = sync.OnceValue(func() []float64 {
	const samples = 64
	lags := make([]float64, 24)
	for k := range lags {
		for i := range samples {
			frequency := 2 * math.Pi * float64(i) / samples
			response := (23*math.Cos(frequency/2) + math.Cos(3*frequency/2)) / 24 / blur(frequency)
			lags[k] += float64(min(k+1, 2)) * response * response * math.Cos(float64(k)*frequency) / samples
		}
	}
	return lags
})

// blur returns the response of a cubic B-spline that is centred on a node, at a frequency in radians a node.
func blur(frequency float64) float64 { return (2 + math.Cos(frequency)) / 3 }

// Density returns the nodes in a unit of length.
func (m *Mesh) Density() float32 { return 1 / m.Spacing }

// SharesSpectrum reports whether w has the same spectrum on both meshes.
func (m *Mesh) SharesSpectrum(other *Mesh) bool {
	return m.Spacing == other.Spacing && m.Period == other.Period
}

// Reach returns the greatest squared distance on the periodic grid, in nodes.
func (m *Mesh) Reach() float32 { return float32(m.Period[0]*m.Period[0]+m.Period[1]*m.Period[1]) / 4 }

// Floor returns w at the Reach.
func (m *Mesh) Floor() float32 { return 1 / (1 + float32(m.Spacing*m.Spacing*m.Reach())) }

// Baseline returns what to add to a point's potential times Spacing², to get its similarity to the other points.
func (m *Mesh) Baseline(vertices int) float32 { return float32(float32(vertices)*m.Floor()) - 1 }

// Gain returns the factor of the spectrum that undoes the scales of the charges and of the transforms.
func (m *Mesh) Gain() float32 { return 1 / float32(4*ChargeScale*float64(m.Period[0]*m.Period[1])) }

// MeshTables is the constants of every mesh, which both back ends read so that they round alike.
type MeshTables struct {
	// Twiddles[h + j] is exp(-iπ j / h), for a power of two h and j < h.
	Twiddles [MaxPeriod][2]float32
	// Sharpening undoes the blur of spreading and interpolating, along one axis. The FFT leaves its frequencies in
	// bit-reversed order, in which one table serves every period.
	Sharpening [MaxPeriod]float32
}

// LoadMeshTables returns the constants.
var LoadMeshTables = sync.OnceValue(func() *MeshTables {
	t := new(MeshTables)
	for half := 1; half < MaxPeriod; half *= 2 {
		for j := range half {
			sin, cos := math.Sincos(-math.Pi * float64(j) / float64(half))
			t.Twiddles[half+j] = [2]float32{float32(cos), float32(sin)}
		}
	}
	for place := range t.Sharpening {
		response := blur(2 * math.Pi * float64(bits.Reverse16(uint16(place))) / (1 << 16))
		t.Sharpening[place] = float32(1 / (response * response))
	}
	return t
})
