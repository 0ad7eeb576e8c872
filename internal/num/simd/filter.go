package simd

import (
	"math"
	"unsafe"
)

// Filter is an int16 GEMM micro-kernel for the distance prefilter. It scores a tile of quantised rows against
// packed panels of quantised centres, as score = bias - row . centre, where the integer products are exact.
// Its epilogue, Track or Within, consumes the scores in registers, so they are never stored.
//
// A panel holds 2 x Lanes centres: first their biases, then their negated steps, then each pair of their
// columns in turn. Centre j falls in SIMD lane j % Lanes, at place j / Lanes.
type Filter struct {
	Name     string
	Lanes    int
	TileRows int

	track  func(rows *[2]int16, stride, pairs int, steps *float32, panels *uint32, count, firstPlace int, state *float32)
	within func(rows *[2]int16, stride, pairs int, steps *float32, panels *uint32, count int, limits *float32, flags *uint16, flagStride int)
	top2   func(state *float32, rows int, out *[3]uint32)
}

// Tile is TileRows rows from First on, and the panels to score them against.
type Tile struct {
	Rows   *Quantized
	First  int
	Panels []uint32
}

// PanelCenters returns the number of centres in one panel.
func (f *Filter) PanelCenters() int { return 2 * f.Lanes }

// PanelSize returns the number of 32-bit words in one panel.
func (f *Filter) PanelSize(cols int) int { return f.PanelCenters() * (pairsIn(cols) + 2) }

func (f *Filter) slot(panels []uint32, cols, j int) (words []uint32, stride int) {
	width := f.PanelCenters()
	return panels[j/width*f.PanelSize(cols)+j%width:], width
}

// Place makes vector i of from the panels' centre j.
func (f *Filter) Place(panels []uint32, j int, from *Quantized, i int, bias float32) {
	words, stride := f.slot(panels, from.cols, j)
	words[0], words[stride] = math.Float32bits(bias), math.Float32bits(-from.Steps[i])
	for pair, units := range from.pairs[i*from.stride:][:pairsIn(from.cols)] {
		*(*[2]int16)(unsafe.Pointer(&words[(pair+2)*stride])) = units
	}
}

// Fix gives centre j the same score with every row.
func (f *Filter) Fix(panels []uint32, cols, j int, score float32) {
	words, stride := f.slot(panels, cols, j)
	words[0], words[stride] = math.Float32bits(score), 0
}

// StateSize returns the length of a row's top-2 state: each lane's least score, then each lane's second
// least, then the place of each least (the bits of a uint32). Scores start at infinity.
func (f *Filter) StateSize() int { return 3 * f.Lanes }

// Lane returns the top-2 of one lane of a row's state.
func (f *Filter) Lane(state []float32, lane int) Top2 {
	return Top2{state[lane], state[f.Lanes+lane], int32(int(math.Float32bits(state[2*f.Lanes+lane]))*f.Lanes + lane)}
}

// check panics where assembly would read out of bounds, and counts the panels.
func (f *Filter) check(t Tile) int {
	_, _ = t.Rows.Steps[t.First+f.TileRows-1], t.Panels[f.PanelSize(t.Rows.cols)-1]
	return len(t.Panels) / f.PanelSize(t.Rows.cols)
}

// Track folds the tile's scores into its rows' top-2 state. firstCenter is the index of the first centre.
func (f *Filter) Track(t Tile, firstCenter int, state []float32) {
	r, _ := t.Rows, state[f.TileRows*f.StateSize()-1]
	f.track(&r.pairs[t.First*r.stride], r.stride, pairsIn(r.cols), &r.Steps[t.First], &t.Panels[0], f.check(t), firstCenter/f.Lanes, &state[0])
}

// Within flags each score that is not above its row's limit. The flag of row i and centre j is
// bit j % 16 of flags[j / 16 x flagStride + i].
func (f *Filter) Within(t Tile, limits []float32, flags []uint16, flagStride int) {
	r, count := t.Rows, f.check(t)
	_, _ = limits[f.TileRows-1], flags[(count*f.PanelCenters()/16-1)*flagStride+f.TileRows-1]
	f.within(&r.pairs[t.First*r.stride], r.stride, pairsIn(r.cols), &r.Steps[t.First], &t.Panels[0], count, &limits[0], &flags[0], flagStride)
}

// Top2 is the two least of some scores, and the argmin.
type Top2 struct {
	Least, Second float32
	Center        int32
}

// ReduceTop2 reduces each row's lanes to one top-2. It means nothing for a row with NaN among its scores.
func (f *Filter) ReduceTop2(state []float32, out []Top2) {
	_ = state[len(out)*f.StateSize()-1]
	f.top2(&state[0], len(out), (*[3]uint32)(unsafe.Pointer(&out[0])))
}

// Filters returns the kernels that this processor can run, fastest first.
func Filters() []*Filter { return append(vectorFilters(), plainFilter) }
