package boosting

import (
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// The limits of a tile's length. Its rows are numbered in 16 bits, and its part of a column stays in cache.
const minTileRows, maxTileRows = 1 << 12, 1 << 15

// tile is the training rows in a range, or else the other rows in it, which move but are in no histogram.
type tile struct {
	first    int
	training bool
	all      []uint16 // the rows, counted from first
	grouped  []uint16 // the same, with each leaf's together and in order
	spans    []span   // of each node in grouped
}

type span struct{ start, end int32 }

func (t *tile) rowsOf(node int) []uint16 {
	if node == 0 {
		return t.all
	}
	return t.grouped[t.spans[node].start:t.spans[node].end]
}

// partition is which leaf each row is in.
type partition struct {
	tiles  []tile
	isLeaf []bool     // for each node
	spare  [][]uint16 // a tile's length for each worker
	sides  [][ops.HistogramBins]uint8
}

func newPartition(rows int, weights []float32, workers int) (p partition) {
	length := min(max(parallel.CeilDiv(rows, 4*workers), minTileRows), maxTileRows)
	everyRow := make([]uint16, length)
	for i := range everyRow {
		everyRow[i] = uint16(i)
	}
	for first := 0; first < rows; first += length {
		training, others := everyRow[:min(length, rows-first)], []uint16(nil)
		if weights != nil {
			training, others = byWeight(weights[first:][:len(training)])
		}
		for i, all := range [][]uint16{training, others} {
			if len(all) > 0 {
				p.tiles = append(p.tiles, tile{first, i == 0, all, make([]uint16, len(all)), []span{{0, int32(len(all))}}})
			}
		}
	}
	for range workers {
		p.spare = append(p.spare, make([]uint16, length))
	}
	p.restart()
	return p
}

func byWeight(weights []float32) (training, others []uint16) {
	training = make([]uint16, 0, len(weights))
	for i, w := range weights {
		if w > 0 {
			training = append(training, uint16(i))
		} else {
			others = append(others, uint16(i))
		}
	}
	return training, others
}

// restart puts every row in the root.
func (p *partition) restart() { p.isLeaf = append(p.isLeaf[:0], true) }

// count returns how many rows a node has, and how many of those are training rows.
func (p *partition) count(node int) (rows, training int) {
	for i := range p.tiles {
		t := &p.tiles[i]
		n := int(t.spans[node].end - t.spans[node].start)
		if rows += n; t.training {
			training += n
		}
	}
	return rows, training
}

// eachTile visits the tiles in parallel, for a few operations on this many rows in all.
func (b *booster) eachTile(rows int, visit func(worker int, t *tile)) error {
	const taskRows = 1 << 12
	return b.team.Blocks(b.ctx, len(b.tiles), 1+len(b.tiles)*taskRows/(rows+1), func(worker, start, end int) {
		for i := start; i < end; i++ {
			visit(worker, &b.tiles[i])
		}
	})
}

func (b *booster) move(moves []ops.Move) error {
	if len(moves) == 0 {
		return nil
	}
	known, moved := len(b.isLeaf), 0
	b.sides = append(b.sides[:0], make([][ops.HistogramBins]uint8, len(moves))...)
	for i, m := range moves {
		for len(b.isLeaf) < m.Child+2 {
			b.isLeaf = append(b.isLeaf, false)
		}
		b.isLeaf[m.Node], b.isLeaf[m.Child], b.isLeaf[m.Child+1] = false, true, true
		for bin := range b.sides[i] {
			b.sides[i][bin] = uint8(m.Left[bin/64] >> (bin % 64) & 1)
		}
		if m.Node < known {
			rows, _ := b.count(m.Node)
			moved += rows
		}
	}
	return b.eachTile(moved, func(worker int, t *tile) {
		t.spans = append(t.spans[:known], make([]span, len(b.isLeaf)-known)...)
		for i := range moves {
			m := &moves[i]
			s, column := t.spans[m.Node], b.bins.ByFeature[m.Feature*b.bins.FeatureStride+t.first:]
			middle := s.start + int32(simd.Partition(t.grouped[s.start:s.end], t.rowsOf(m.Node), b.spare[worker], column, &b.sides[i]))
			t.spans[m.Child], t.spans[m.Child+1] = span{s.start, middle}, span{middle, s.end}
		}
	})
}

// nodeReader reads the numbers of a node's training rows in some tiles.
type nodeReader struct {
	node  int
	tiles []tile
	done  int // rows of the first tile
}

// read fills a buffer to its capacity, or as far as the rows go.
func (r *nodeReader) read(buffer []int) []int {
	buffer, n := buffer[:cap(buffer)], 0
	for ; len(r.tiles) > 0; r.tiles, r.done = r.tiles[1:], 0 {
		if t := &r.tiles[0]; t.training {
			rows := t.rowsOf(r.node)[r.done:]
			rows = rows[:min(len(rows), len(buffer)-n)]
			first, to := t.first, buffer[n:][:len(rows)]
			for i, row := range rows {
				to[i] = first + int(row)
			}
			if r.done, n = r.done+len(rows), n+len(rows); n == len(buffer) {
				break
			}
		}
	}
	return buffer[:n]
}
