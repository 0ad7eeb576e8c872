package ivf

import (
	"math/bits"

	"github.com/gpuaccel/gpuaccel/internal/num/sq"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// visit is a query's turn at a list.
type visit struct {
	query int32   // in the batch
	score float32 // of the list
}

// scanner is a worker's scratch memory.
type scanner struct {
	*sq.Panel
	reranker
	lanes      []uint16 // for each tile of the list, those that may be returned
	selections [sq.PanelRows]*selection
	// A query's hits wait here, so that its selection is seldom locked.
	hits   [sq.PanelRows][2 * sq.Lanes]key
	counts [sq.PanelRows]int

	lists      [sq.PanelRows]selection
	candidates []int32
}

// scan offers the allowed members of a list to the selection of each query that visits it.
func (s *scanner) scan(b *batch, l *level, list int32, allowed ops.RowSet, visits []visit, q *quota, selectionOf func(i int, v visit) *selection) {
	s.findLanes(l.membersOf(list), allowed)
	center := b.center(l, list)
	if b.isProduct() {
		center = b.noCenter
	}
	for ; len(visits) > 0; visits = visits[min(sq.PanelRows, len(visits)):] {
		panel := visits[:min(sq.PanelRows, len(visits))]
		for i, v := range panel {
			if s.Set(i, b.embeddedQuery(v.query), center, &l.Tiles); b.isProduct() {
				s.Biases[i] = v.score
			} else {
				s.Steps[i] *= 2
			}
			s.selections[i] = selectionOf(i, v)
			s.Limits[i] = s.selections[i].limitScore()
		}
		for _, v := range visits[len(panel):min(2*sq.PanelRows, len(visits))] {
			sq.Prefetch(b.embeddedQuery(v.query))
		}
		s.scanTiles(l, int(l.firstTiles[list]), len(panel), q)
	}
}

func (s *scanner) findLanes(members []int32, allowed ops.RowSet) {
	s.lanes = s.lanes[:0]
	for ; len(members) > 0; members = members[min(sq.Lanes, len(members)):] {
		tile := members[:min(sq.Lanes, len(members))]
		lanes := uint16(1<<len(tile) - 1)
		if allowed != nil {
			lanes = 0
			for lane, row := range tile {
				lanes |= uint16(allowed[uint32(row)/64]>>(uint32(row)%64)&1) << lane
			}
		}
		s.lanes = append(s.lanes, lanes)
	}
}

func (s *scanner) scanTiles(l *level, firstTile, queries int, q *quota) {
	for i, lanes := range s.lanes {
		if lanes == 0 {
			continue
		}
		s.Score(queries, &l.Tiles, firstTile+i)
		var hitQueries uint
		for query, hits := range s.Hits[:queries] {
			hitQueries |= (uint(hits&lanes) + 0xffff) >> 16 << (query & 7)
		}
		for ; hitQueries != 0; hitQueries &= hitQueries - 1 {
			query := bits.TrailingZeros(hitQueries)
			count := s.counts[query]
			for hits := s.Hits[query] & lanes; hits != 0; hits &= hits - 1 {
				lane := bits.TrailingZeros16(hits)
				s.hits[query][count] = newKey(s.Scores[query][lane], (firstTile+i)*sq.Lanes+lane)
				count++
			}
			if s.counts[query] = count; count >= sq.Lanes {
				s.flush(query, q)
			}
		}
	}
	for query, count := range s.counts[:queries] {
		if count > 0 {
			s.flush(query, q)
		}
	}
}

func (s *scanner) flush(query int, q *quota) {
	s.selections[query].offer(s.hits[query][:s.counts[query]], q)
	s.Limits[query], s.counts[query] = s.selections[query].limitScore(), 0
}
