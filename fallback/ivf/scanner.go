package ivf

import (
	"math/bits"

	"github.com/gpuaccel/gpuaccel/internal/num/sq"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// visit is a query's turn at a list.
type visit struct {
	query int32 // in the batch
	list  int32
	score float32 // of the list
}

// maxOffered is room for a tile's hits on top of those that are waiting.
const maxOffered = 2 * sq.Lanes

// scanner is a worker's scratch memory.
type scanner struct {
	*sq.Panel
	reranker
	tiles      []tile // of the list, if they have a member that may be returned
	selections [sq.PanelRows]*selection
	// A query's hits wait here, so that its selection is seldom locked.
	hits   [sq.PanelRows][maxOffered]key
	counts [sq.PanelRows]int

	scratch    []key
	nextTile   int                     // the first of the list that is likely to be scanned next
	lists      [sq.PanelRows]selection // of the lists to probe, for a panel of queries
	candidates []int32
}

// scan offers the allowed members of a list to the selection of each query that visits it. The capacity of visits
// extends over those that are likely to come next.
func (s *scanner) scan(b *batch, l *level, list int32, allowed ops.RowSet, visits []visit, q *quota, selectionOf func(i int, v visit) *selection) {
	s.findTiles(l, list, allowed)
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
		if len(b.rows) > sq.PanelRows {
			b.prefetch(visits[len(panel):min(len(panel)+sq.PanelRows, cap(visits))])
		}
		s.scanTiles(l, len(panel), q)
	}
}

func (b *batch) prefetch(visits []visit) {
	for _, v := range visits {
		sq.Prefetch(b.embeddedQuery(v.query))
		sq.Prefetch(b.selections[v.query:][:1])
	}
}

// tile is the number of a tile, and its lanes that may be returned.
type tile struct {
	number int32
	lanes  uint16
}

func (s *scanner) findTiles(l *level, list int32, allowed ops.RowSet) {
	s.tiles = s.tiles[:0]
	for members, number := l.membersOf(list), l.firstTiles[list]; len(members) > 0; number++ {
		count := min(sq.Lanes, len(members))
		lanes := uint16(1<<count - 1)
		if allowed != nil {
			lanes = 0
			for lane, row := range members[:count] {
				lanes |= uint16(allowed[uint32(row)/64]>>(uint32(row)%64)&1) << lane
			}
		}
		if members = members[count:]; lanes != 0 {
			s.tiles = append(s.tiles, tile{number, lanes})
		}
	}
}

func (s *scanner) scanTiles(l *level, queries int, q *quota) {
	for i, t := range s.tiles {
		next := s.nextTile
		if i+1 < len(s.tiles) {
			next = int(s.tiles[i+1].number)
		}
		s.Score(queries, &l.Tiles, int(t.number), next)
		var hitQueries uint
		for query, hits := range s.Hits[:queries] {
			hitQueries |= (uint(hits&t.lanes) + 0xffff) >> 16 << (query & 7)
		}
		for ; hitQueries != 0; hitQueries &= hitQueries - 1 {
			query := bits.TrailingZeros(hitQueries)
			count := s.counts[query]
			for hits := s.Hits[query] & t.lanes; hits != 0; hits &= hits - 1 {
				lane := bits.TrailingZeros16(hits)
				s.hits[query][count] = newKey(s.Scores[query][lane], int(t.number)*sq.Lanes+lane)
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
	s.selections[query].offer(s.hits[query][:s.counts[query]], q, &s.scratch)
	s.Limits[query], s.counts[query] = s.selections[query].limitScore(), 0
}
