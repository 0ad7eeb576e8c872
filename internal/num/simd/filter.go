package simd

import (
	"math"
	"unsafe"
)

// Filter is a micro-kernel that scores a tile of rounded rows against panels of rounded centres, as
// score = bias - row . centre, and digests the scores in registers. The products are exact.
//
// A panel holds 2 x Lanes centres: first their biases, then their negated steps, then each pair of their
// columns in turn. Centre j falls in lane j % Lanes, at place j / Lanes.
type Filter struct {
	Name     string
	Lanes    int
	TileRows int

	track  func(rows *[2]int16, stride, pairs int, steps *float32, panels *uint32, count, firstPlace int, state *float32)
	within func(rows *[2]int16, stride, pairs int, steps *float32, panels *uint32, count int, limits *float32, flags *uint16, flagStride int)
	lead   func(state *float32, rows int, leads *[3]uint32)
}

// Tile is TileRows rows from First on, and the panels to score them against.
type Tile struct {
	Rows   *Rounded
	First  int
	Panels []uint32
}

// PanelCenters returns the centres in one panel.
func (f *Filter) PanelCenters() int { return 2 * f.Lanes }

// PanelSize returns the words in one panel.
func (f *Filter) PanelSize(cols int) int { return f.PanelCenters() * (pairsIn(cols) + 2) }

func (f *Filter) slot(panels []uint32, cols, j int) (words []uint32, stride int) {
	width := f.PanelCenters()
	return panels[j/width*f.PanelSize(cols)+j%width:], width
}

// Place makes vector i of from the panels' centre j.
func (f *Filter) Place(panels []uint32, j int, from *Rounded, i int, bias float32) {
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

// StateSize returns the numbers of state for each row. For each lane they are its least score, its
// second least, and the place of the least (the bits of a uint32). Scores start at infinity.
func (f *Filter) StateSize() int { return 3 * f.Lanes }

// Lane returns what one lane of a row's state holds.
func (f *Filter) Lane(state []float32, lane int) Lead {
	return Lead{state[lane], state[f.Lanes+lane], int32(int(math.Float32bits(state[2*f.Lanes+lane]))*f.Lanes + lane)}
}

// check panics where assembly would read out of bounds, and counts the panels.
func (f *Filter) check(t Tile) int {
	_, _ = t.Rows.Steps[t.First+f.TileRows-1], t.Panels[f.PanelSize(t.Rows.cols)-1]
	return len(t.Panels) / f.PanelSize(t.Rows.cols)
}

// Track folds the tile's scores into its rows' state. firstCenter is the index of the first centre.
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

// Lead is the two least of some scores, and a centre that has the least.
type Lead struct {
	Least, Second float32
	Center        int32
}

// Leads sums up the state of each row. With NaN among a row's scores, its lead means nothing.
func (f *Filter) Leads(state []float32, leads []Lead) {
	_ = state[len(leads)*f.StateSize()-1]
	f.lead(&state[0], len(leads), (*[3]uint32)(unsafe.Pointer(&leads[0])))
}

// Filters returns the kernels that this processor can run, fastest first.
func Filters() []*Filter { return append(vectorFilters(), plainFilter) }
