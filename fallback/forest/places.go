package forest

import (
	"encoding/binary"
	"math/bits"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// places lists those that have rows, so that a small node's search takes time in proportion to its rows and not to the bins.
type places struct {
	// marks has a byte for each place, and not a bit, so that marking one need not wait for the last.
	marks [ops.HistogramBins]uint8
	order [2 * ops.HistogramBins]uint8
}

func (p *places) mark(place uint8) { p.marks[place] = 1 }

// list clears the marks, and returns their places, which are below bins. The missing bin is left out, and follows the slice's end.
func (p *places) list(bins int) []uint8 {
	const lowBits = 0x0102040810204080 // a product with this has the lowest bit of each byte in its top byte
	p.marks[ops.MissingBin] = 0
	n := 0
	for first := 0; first < bins; first += 64 {
		marks, word := (*[64]uint8)(p.marks[first:]), uint64(0)
		pack := func(i int) uint64 { return binary.LittleEndian.Uint64(marks[8*i:]) * lowBits >> 56 << (8 * i) }
		word, *marks = pack(0)|pack(1)|pack(2)|pack(3)|pack(4)|pack(5)|pack(6)|pack(7), [64]uint8{}
		// Four at a time, and any surplus is overwritten: a loop of a varying length would be mispredicted.
		for at, end := n, n+bits.OnesCount64(word); ; at += 4 {
			to := (*[4]uint8)(p.order[at:])
			for i := range to {
				to[i], word = uint8(first+bits.TrailingZeros64(word)), word&(word-1)
			}
			if n = end; word == 0 {
				break
			}
		}
	}
	p.order[n] = ops.MissingBin
	return p.order[:n]
}

// after returns the place that follows the i-th.
func (p *places) after(i int) uint8 { return p.order[i+1] }
