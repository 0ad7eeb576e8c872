package simd

import (
	"math"
	"unsafe"
)

// Filter is a float32 micro-kernel that scores a tile of rows against panels of centres, as
// score = bias + row . column, and digests the scores in registers.
//
// A panel holds 2 x Lanes centres: first their biases, then each of their columns in turn.
// Centre j falls in lane j % Lanes, at place j / Lanes.
type Filter struct {
	Name     string
	Lanes    int
	TileRows int

	track  func(rows *float32, stride, cols int, panels *float32, count, firstPlace int, state *float32)
	within func(rows *float32, stride, cols int, panels *float32, count int, limits *float32, flags *uint16, flagStride int)
	lead   func(state, norms *float32, rows int, perNorm, perScore, floor float32, limits *float32, lanes *uint32)
}

// Tile is TileRows rows, Stride apart, and the panels to score them against.
type Tile struct {
	Rows         []float32
	Stride, Cols int
	Panels       []float32
}

// PanelCenters returns the centres in one panel.
func (f *Filter) PanelCenters() int { return 2 * f.Lanes }

// PanelSize returns the numbers in one panel.
func (f *Filter) PanelSize(cols int) int { return f.PanelCenters() * (cols + 1) }

// StateSize returns the numbers of state for each row. For each lane they are its least score, its
// second least, and the place of the least (the bits of a uint32). Scores start at infinity.
func (f *Filter) StateSize() int { return 3 * f.Lanes }

// Center returns the centre with the least score in one lane of a row's state.
func (f *Filter) Center(state []float32, lane int) int {
	return int(math.Float32bits(state[2*f.Lanes+lane]))*f.Lanes + lane
}

// check panics where assembly would read out of bounds, and counts the panels.
func (f *Filter) check(t Tile) int {
	_ = t.Rows[(f.TileRows-1)*t.Stride+t.Cols-1]
	_ = t.Panels[f.PanelSize(t.Cols)-1]
	return len(t.Panels) / f.PanelSize(t.Cols)
}

// Track folds the tile's scores into its rows' state. firstCenter is the index of the first centre.
func (f *Filter) Track(t Tile, firstCenter int, state []float32) {
	_ = state[f.TileRows*f.StateSize()-1]
	f.track(&t.Rows[0], t.Stride, t.Cols, &t.Panels[0], f.check(t), firstCenter/f.Lanes, &state[0])
}

// Within flags each score that is not above its row's limit. The flag of row i and centre j is
// bit j % 16 of flags[j / 16 x flagStride + i].
func (f *Filter) Within(t Tile, limits []float32, flags []uint16, flagStride int) {
	count := f.check(t)
	_, _ = limits[f.TileRows-1], flags[(count*f.PanelCenters()/16-1)*flagStride+f.TileRows-1]
	f.within(&t.Rows[0], t.Stride, t.Cols, &t.Panels[0], count, &limits[0], &flags[0], flagStride)
}

// Margin gives a row's limit as PerNorm x its norm + PerScore x its least score + Floor.
type Margin struct{ PerNorm, PerScore, Floor float32 }

// Lead writes each row's limit, and the lanes that have a score not above it: in the low 16 bits
// for their least score, and in the high 16 for their second. It resets the scores in state.
func (f *Filter) Lead(state, norms []float32, m Margin, limits []float32, lanes []uint32) {
	rows := len(norms)
	_, _, _ = state[rows*f.StateSize()-1], limits[rows-1], lanes[rows-1]
	f.lead(&state[0], &norms[0], rows, m.PerNorm, m.PerScore, m.Floor, &limits[0], &lanes[0])
}

// Filters returns the kernels that this processor can run, fastest first.
func Filters() []*Filter { return append(vectorFilters(), plainFilter) }

const plainLanes, plainRows = 8, 4

var plainFilter = &Filter{Name: "go", Lanes: plainLanes, TileRows: plainRows, track: trackGo, within: withinGo, lead: leadGo}

// scoreGo calls digest with each row's scores against each half of each panel.
func scoreGo(rows *float32, stride, cols int, panels *float32, count int, digest func(row, half int, scores [plainLanes]float32)) {
	const width = 2 * plainLanes
	tile, all := unsafe.Slice(rows, (plainRows-1)*stride+cols), unsafe.Slice(panels, count*width*(cols+1))
	for half := range 2 * count {
		panel := all[half/2*width*(cols+1)+half%2*plainLanes:]
		for row := range plainRows {
			s0, s1, s2, s3, s4, s5, s6, s7 := panel[0], panel[1], panel[2], panel[3], panel[4], panel[5], panel[6], panel[7]
			for col, x := range tile[row*stride:][:cols] {
				c := (*[plainLanes]float32)(panel[(col+1)*width:])
				s0, s1, s2, s3 = s0+x*c[0], s1+x*c[1], s2+x*c[2], s3+x*c[3]
				s4, s5, s6, s7 = s4+x*c[4], s5+x*c[5], s6+x*c[6], s7+x*c[7]
			}
			digest(row, half, [plainLanes]float32{s0, s1, s2, s3, s4, s5, s6, s7})
		}
	}
}

func trackGo(rows *float32, stride, cols int, panels *float32, count, firstPlace int, state *float32) {
	states := unsafe.Slice((*[3][plainLanes]float32)(unsafe.Pointer(state)), plainRows)
	scoreGo(rows, stride, cols, panels, count, func(row, half int, scores [plainLanes]float32) {
		least, second, place := &states[row][0], &states[row][1], &states[row][2]
		for lane, score := range scores {
			if score < least[lane] {
				least[lane], second[lane], place[lane] = score, least[lane], math.Float32frombits(uint32(firstPlace+half))
			} else if score < second[lane] {
				second[lane] = score
			}
		}
	})
}

func withinGo(rows *float32, stride, cols int, panels *float32, count int, limits *float32, flags *uint16, flagStride int) {
	limit, words := unsafe.Slice(limits, plainRows), unsafe.Slice(flags, (count-1)*flagStride+plainRows)
	scoreGo(rows, stride, cols, panels, count, func(row, half int, scores [plainLanes]float32) {
		word := &words[half/2*flagStride+row]
		if half%2 == 0 {
			*word = notAbove(scores, limit[row])
		} else {
			*word |= notAbove(scores, limit[row]) << plainLanes
		}
	})
}

func notAbove(scores [plainLanes]float32, limit float32) (mask uint16) {
	for lane, score := range scores {
		if !(score > limit) {
			mask |= 1 << lane
		}
	}
	return mask
}

func leadGo(state, norms *float32, rows int, perNorm, perScore, floor float32, limits *float32, lanes *uint32) {
	states := unsafe.Slice((*[3][plainLanes]float32)(unsafe.Pointer(state)), rows)
	limit, mask := unsafe.Slice(limits, rows), unsafe.Slice(lanes, rows)
	for row, norm := range unsafe.Slice(norms, rows) {
		s := &states[row]
		least := s[0][0]
		for _, score := range s[0] {
			least = min(least, score)
		}
		limit[row] = perScore*least + (perNorm*norm + floor)
		mask[row] = uint32(notAbove(s[0], limit[row])) | uint32(notAbove(s[1], limit[row]))<<16
		for lane := range plainLanes {
			s[0][lane], s[1][lane] = float32(math.Inf(1)), float32(math.Inf(1))
		}
	}
}
