package collection

import (
	"cmp"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
)

// buffer is the vectors that were put most recently. Snapshots share ids and values, since those only grow.
type buffer[K ID] struct {
	ids    []K
	values []float32
	order  []int32 // the live rows, by id
}

// find returns an id's place in the order, and whether it is there.
func (b *buffer[K]) find(id K) (int, bool) {
	return slices.BinarySearchFunc(b.order, id, func(row int32, id K) int { return cmp.Compare(b.ids[row], id) })
}

// remove deletes those that it has of some sorted ids.
func (b *buffer[K]) remove(ids []K) {
	if len(ids) == 1 {
		if at, ok := b.find(ids[0]); ok {
			b.order = slices.Concat(b.order[:at], b.order[at+1:])
		}
		return
	}
	b.order = slices.DeleteFunc(slices.Clone(b.order), func(row int32) bool {
		_, ok := slices.BinarySearch(ids, b.ids[row])
		return ok
	})
}

// add copies the vectors of a segment, none of whose ids it has.
func (b *buffer[K]) add(s *segment[K]) {
	b.order = append(make([]int32, 0, len(b.order)+len(s.ids)), b.order...)
	for row, id := range s.ids {
		at, _ := b.find(id)
		b.order = slices.Insert(b.order, at, int32(len(b.ids)))
		b.ids, b.values = append(b.ids, id), append(b.values, s.vector(row)...)
	}
}

// rows returns every row, live or not. There is at least one.
func (b *buffer[K]) rows() matrix.Host {
	cols := len(b.values) / len(b.ids)
	return matrix.HostOf(len(b.ids), cols, cols, b.values)
}

// segment returns a copy of the live rows.
func (b *buffer[K]) segment(cols int) *segment[K] {
	ids, values := make([]K, len(b.order)), make([]float32, 0, len(b.order)*cols)
	for i, row := range b.order {
		ids[i], values = b.ids[row], append(values, b.values[int(row)*cols:][:cols]...)
	}
	return newSegment(ids, matrix.HostOf(len(ids), cols, cols, values))
}
