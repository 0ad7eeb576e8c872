package simd

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHistogramsAreThoseOfPlainGo(t *testing.T) {
	const all, stride = 300, 11
	random, bins, gradients := rand.New(rand.NewPCG(1, 2)), make([]uint8, all*stride), make([][2]float32, all)
	for i := range bins {
		bins[i] = uint8(random.IntN(256))
		gradients[i/stride] = [2]float32{float32(random.IntN(1<<20)-1<<19) / 4, float32(random.IntN(20)) / 4} // with ties to round
	}
	for features := 1; features <= GroupFeatures; features++ {
		rows, scales := random.Perm(all)[:(features-1)*37], [2]float32{2, 0.5}
		terms, wantTerms := make([]Cell, len(rows)), make([]Cell, len(rows))
		GatherTerms(terms, gradients, rows, scales)
		gatherTermsGo(wantTerms, gradients, rows, scales)
		require.Equal(t, wantTerms, terms)

		cells, wantCells := make([]Cells, features), make([]Cells, features)
		AddTerms(cells, bins, stride, rows, terms, PrefetchOf(gradients, 1, rows[:len(rows)/3]))
		addTermsGo(wantCells, bins, stride, rows, terms)
		require.Equal(t, wantCells, cells)

		var got, want [2]Planes
		for f := range cells {
			parent, wantParent, keep := &got[1], &want[1], -int64(f%2)
			if f%3 == 2 {
				parent, wantParent = nil, nil
			}
			Unpack(&got[0], parent, &cells[f], 4*f, 256-8*f, keep != 0)
			unpackGo(&want[0], wantParent, &wantCells[f], 4*f, 256-8*f, keep)
		}
		require.Equal(t, want, got)
		require.Equal(t, wantCells, cells)
	}
}

func TestAFullCellUnpacks(t *testing.T) {
	var cells Cells
	var got Planes
	cells[1] = Cell{-MaxCellRows << 24, 0}
	for range MaxCellRows {
		cells[1][1] += 1<<24 + 1<<countShift
	}
	Unpack(&got, nil, &cells, 0, 4, false)
	assert.Equal(t, []int64{MaxCellRows, MaxCellRows << 24, -MaxCellRows << 24}, []int64{got[1], got[257], got[513]})
}

func TestPartitionIsStable(t *testing.T) {
	random, column := rand.New(rand.NewPCG(3, 4)), make([]uint8, 1<<16)
	var goesLeft [256]uint8
	for i := range column {
		column[i], goesLeft[i%256] = uint8(random.IntN(256)), uint8(random.IntN(2))
	}
	for n := range 40 {
		var rows []uint16
		var sides [2][]uint16
		for range n {
			row := uint16(random.Uint32())
			rows, sides[goesLeft[column[row]]] = append(rows, row), append(sides[goesLeft[column[row]]], row)
		}
		assert.Equal(t, len(sides[1]), partitionGo(make([]uint16, n), make([]uint16, n), rows, column, &goesLeft))
		assert.Equal(t, len(sides[1]), Partition(rows, rows, make([]uint16, n), column, &goesLeft))
		assert.Equal(t, slices.Concat(sides[1], sides[0]), rows)
	}
}
