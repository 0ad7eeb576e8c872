package ops

import (
	"math/bits"
	"slices"
)

// RowSet has row r at bit r%64 of word r/64. It has a word for every row, and no bit past the last.
type RowSet []uint64

// NoRows returns an empty set of so many rows.
func NoRows(rows int) RowSet { return make(RowSet, (rows+63)/64) }

// AllRows returns the full set of so many rows.
func AllRows(rows int) RowSet {
	s := slices.Repeat(RowSet{^uint64(0)}, (rows+63)/64)
	if rows%64 != 0 {
		s[len(s)-1] >>= 64 - rows%64
	}
	return s
}

// Has reports whether a row is in the set.
func (s RowSet) Has(row int) bool { return s[row/64]>>(row%64)&1 != 0 }

// Add puts a row in the set.
func (s RowSet) Add(row int) { s[row/64] |= 1 << (row % 64) }

// Remove takes a row out of the set.
func (s RowSet) Remove(row int) { s[row/64] &^= 1 << (row % 64) }

// Len returns how many rows are in the set.
func (s RowSet) Len() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

// First lists the least n rows of the set in order, or all if it has fewer.
func (s RowSet) First(n int) []int32 {
	rows := make([]int32, 0, n)
	for i := 0; i < len(s) && len(rows) < n; i++ {
		for word := s[i]; word != 0 && len(rows) < n; word &= word - 1 {
			rows = append(rows, int32(64*i+bits.TrailingZeros64(word)))
		}
	}
	return rows
}
