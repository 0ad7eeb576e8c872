package simd

import (
	"math"
	"unsafe"
)

const plainLanes, plainRows = 8, 4

var plainFilter = &Filter{Name: "go", Lanes: plainLanes, TileRows: plainRows, track: trackGo, within: withinGo, top2: top2Go}

// scoreGo is the GEMM main loop in plain Go. It calls epilogue with each row's scores against each half of each panel.
func scoreGo(rows *[2]int16, stride, pairs int, steps *float32, panels *uint32, count int, epilogue func(row, half int, scores [plainLanes]float32)) {
	const width = 2 * plainLanes
	tile, all := unsafe.Slice(rows, (plainRows-1)*stride+pairs), unsafe.Slice(panels, count*width*(pairs+2))
	for half := range 2 * count {
		panel := all[half/2*width*(pairs+2)+half%2*plainLanes:]
		for row, step := range unsafe.Slice(steps, plainRows) {
			var scores [plainLanes]float32
			for lane, dot := range dotsGo(tile[row*stride:][:pairs], panel[2*width:], width) {
				scores[lane] = math.Float32frombits(panel[lane]) + float32(dot)*math.Float32frombits(panel[width+lane])*step
			}
			epilogue(row, half, scores)
		}
	}
}

// dotsGo packs two products into one multiplication (SWAR): (a + b 2^32) (d + c 2^32) is a d + (a c + b d) 2^32
// modulo 2^64, and the sum of the a d is under 2^31, as the product of two quantised vectors is.
func dotsGo(row [][2]int16, panel []uint32, stride int) (dots [plainLanes]int32) {
	var s0, s1, s2, s3, s4, s5, s6, s7 int64
	crossed := func(c *[2]int16) int64 { return int64(c[1]) + int64(c[0])<<32 }
	for pair, units := range row {
		x, c := int64(units[0])+int64(units[1])<<32, (*[plainLanes][2]int16)(unsafe.Pointer((*[plainLanes]uint32)(panel[pair*stride:])))
		s0, s1, s2, s3 = s0+x*crossed(&c[0]), s1+x*crossed(&c[1]), s2+x*crossed(&c[2]), s3+x*crossed(&c[3])
		s4, s5, s6, s7 = s4+x*crossed(&c[4]), s5+x*crossed(&c[5]), s6+x*crossed(&c[6]), s7+x*crossed(&c[7])
	}
	for lane, sum := range [...]int64{s0, s1, s2, s3, s4, s5, s6, s7} {
		dots[lane] = int32((sum + 1<<31) >> 32)
	}
	return dots
}

func trackGo(rows *[2]int16, stride, pairs int, steps *float32, panels *uint32, count, firstPlace int, state *float32) {
	states := unsafe.Slice((*[3][plainLanes]float32)(unsafe.Pointer(state)), plainRows)
	scoreGo(rows, stride, pairs, steps, panels, count, func(row, half int, scores [plainLanes]float32) {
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

func withinGo(rows *[2]int16, stride, pairs int, steps *float32, panels *uint32, count int, limits *float32, flags *uint16, flagStride int) {
	limit, words := unsafe.Slice(limits, plainRows), unsafe.Slice(flags, (count-1)*flagStride+plainRows)
	scoreGo(rows, stride, pairs, steps, panels, count, func(row, half int, scores [plainLanes]float32) {
		word := &words[half/2*flagStride+row]
		if half%2 == 0 {
			*word = 0
		}
		for lane, score := range scores {
			if !(score > limit[row]) {
				*word |= 1 << (half%2*plainLanes + lane)
			}
		}
	})
}

func top2Go(state *float32, rows int, out *[3]uint32) {
	states := unsafe.Slice((*[3][plainLanes]float32)(unsafe.Pointer(state)), rows)
	for row := range states {
		least, best := &states[row][0], 0
		for lane, score := range least {
			if score < least[best] {
				best = lane
			}
		}
		top2 := Top2{least[best], states[row][1][best], int32(math.Float32bits(states[row][2][best]))*plainLanes + int32(best)}
		for lane, score := range least {
			if lane != best && score < top2.Second {
				top2.Second = score
			}
		}
		unsafe.Slice((*Top2)(unsafe.Pointer(out)), rows)[row] = top2
	}
}
