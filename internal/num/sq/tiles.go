package sq

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
)

// Lanes is how many members a tile has.
const Lanes = 16

// Tiles is members' codes, laid out for a matrix product. A tile is lines of one 32-bit word for each member: its Step, its
// Bias, and then its codes, which are made unsigned by adding half their range. A word has four columns of 8 bits, or those
// in its bytes' low halves and the next four in their high halves.
type Tiles struct {
	dim, bits int
	words     []uint32
}

// headerLines is the lines of a tile before its codes.
const headerLines = 2

// NewTiles returns room for so many tiles of vectors of that length.
func NewTiles(count, dim, bits int) Tiles {
	t := Tiles{dim: dim, bits: bits}
	t.words = hugepage.Make[uint32](count * t.tileWords())
	return t
}

func (t *Tiles) tileWords() int { return Lanes * (headerLines + t.dim*t.bits/32) }

// TileBytes returns the size of a tile.
func (t *Tiles) TileBytes() int { return 4 * t.tileWords() }

func (t *Tiles) tile(i int) []uint32 { return t.words[i*t.tileWords():][:t.tileWords()] }

// Set quantises v - center into a slot, which is a lane of a tile. Unless isBiased, the Bias is zero. Scratch is as long as v.
func (t *Tiles) Set(slot int, v, center []float32, isBiased bool, scratch []int8) {
	terms, _ := quantize(scratch, v, center, t.bits)
	if !isBiased {
		terms.Bias = 0
	}
	words := t.tile(slot / Lanes)[slot%Lanes:]
	words[0], words[Lanes] = math.Float32bits(terms.Step), math.Float32bits(terms.Bias)
	codes := unsafe.Slice((*byte)(unsafe.Pointer(&scratch[0])), len(v))
	for col, at := 0, headerLines*Lanes; col < len(codes); col, at = col+8, at+t.bits/4*Lanes {
		octet := binary.LittleEndian.Uint64(codes[col:])
		if low, high := uint32(octet), uint32(octet>>32); t.bits == 8 {
			words[at], words[at+Lanes] = low^0x80808080, high^0x80808080
		} else {
			words[at] = (low&0x0f0f0f0f | high&0x0f0f0f0f<<4) ^ 0x88888888
		}
	}
}

// PanelRows is the most queries that are scored at once.
const PanelRows = 8

// Panel is the codes of a few queries, and their scores against the last tile.
type Panel struct {
	// The assembly knows the order of these four.
	Steps, Biases [PanelRows]float32
	offsets       [PanelRows]int32 // what unsigned members add to each product
	Limits        [PanelRows]float32

	Scores [PanelRows][Lanes]float32
	Hits   [PanelRows]uint16 // a bit for each lane whose score is at most the query's limit
	codes  []int8
	stride int
}

// NewPanel returns a panel for vectors of that length.
func NewPanel(dim int) *Panel {
	stride := dim | 64 // an odd number of cache lines, so that the queries do not compete for a set of the cache
	return &Panel{codes: make([]int8, PanelRows*stride), stride: stride}
}

// Set quantises v - center as a query for these tiles.
func (p *Panel) Set(query int, v, center []float32, t *Tiles) {
	terms, sum := quantize(p.codes[query*p.stride:], v, center, 8)
	p.Steps[query], p.Biases[query], p.offsets[query] = terms.Step, terms.Bias, sum<<(t.bits-1)
}

// Score sets the Scores and Hits of the first so many queries. Those of the others are then undefined.
// Meanwhile it prefetches the next tile, which need not exist.
func (p *Panel) Score(queries int, t *Tiles, tile, next int) {
	words, ahead := t.tile(tile), &t.words[min(next*t.tileWords(), len(t.words)-1)]
	_ = p.codes[(PanelRows-1)*p.stride+t.dim-1]
	switch {
	case useVNNI && queries == 1:
		score1AVX512(&p.Steps[0], &p.Scores[0][0], &p.Hits[0], &p.codes[0], p.stride, &words[0], ahead, t.dim/8, t.bits)
	case useVNNI:
		score8AVX512(&p.Steps[0], &p.Scores[0][0], &p.Hits[0], &p.codes[0], p.stride, &words[0], ahead, t.dim/8, t.bits)
	case useAVX2 && queries == 1:
		score1AVX2(&p.Steps[0], &p.Scores[0][0], &p.Hits[0], &p.codes[0], p.stride, &words[0], ahead, t.dim/8, t.bits)
	case useAVX2:
		for first := 0; first < queries; first += 4 {
			score4AVX2(&p.Steps[first], &p.Scores[first][0], &p.Hits[first], &p.codes[first*p.stride], p.stride, &words[0], ahead, t.dim/8, t.bits)
		}
	default:
		for query := range queries {
			p.scoreGo(query, words, t)
		}
	}
}

// scoreGo keeps two lanes in the halves of each 64-bit integer, so that one multiplication serves both.
func (p *Panel) scoreGo(query int, words []uint32, t *Tiles) {
	const bothHalves = 1<<32 + 1
	codes, mask := p.codes[query*p.stride:][:t.dim], int64(1<<t.bits-1)*bothHalves
	p.Hits[query] = 0
	for first := 0; first < Lanes; first += 2 {
		sums := -int64(p.offsets[query]) * bothHalves
		for col, at := 0, headerLines*Lanes+first; col < len(codes); col, at = col+8, at+t.bits/4*Lanes {
			low := int64(words[at]) | int64(words[at+1])<<32
			high := low >> 4
			if t.bits == 8 {
				high = int64(words[at+Lanes]) | int64(words[at+Lanes+1])<<32
			}
			q := (*[8]int8)(codes[col:])
			sums += low&mask*int64(q[0]) + low>>8&mask*int64(q[1]) + low>>16&mask*int64(q[2]) + low>>24&mask*int64(q[3]) +
				high&mask*int64(q[4]) + high>>8&mask*int64(q[5]) + high>>16&mask*int64(q[6]) + high>>24&mask*int64(q[7])
		}
		// A negative lower half has borrowed from the upper.
		for i, product := range [2]int32{int32(sums), int32((sums + 1<<31) >> 32)} {
			lane := first + i
			member := Terms{math.Float32frombits(words[lane]), math.Float32frombits(words[Lanes+lane])}
			if p.Scores[query][lane] = Score(Terms{p.Steps[query], p.Biases[query]}, member, product); p.Scores[query][lane] <= p.Limits[query] {
				p.Hits[query] |= 1 << lane
			}
		}
	}
}
