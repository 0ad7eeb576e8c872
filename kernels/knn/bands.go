package knn

// Band is struct Band of bands.cuh.
type Band struct{ First, Count, Cell int32 }

// BandBytes is the size of a Band.
const BandBytes = 12

// CutBands cuts a list that is sorted by cell into bands of at most this many positions. It has counts[cell] in each cell.
func CutBands(counts []int32, size int) (bands []Band) {
	var first int32
	for cell, count := range counts {
		for end := first + count; first < end; first += bands[len(bands)-1].Count {
			bands = append(bands, Band{first, min(end-first, int32(size)), int32(cell)})
		}
	}
	return bands
}

// CountsWithin returns how many of each cell's positions are among the count from first on.
func CountsWithin(counts []int32, first, count int) []int32 {
	within, start := make([]int32, len(counts)), 0
	for cell, n := range counts {
		within[cell] = int32(max(0, min(start+int(n), first+count)-max(start, first)))
		start += int(n)
	}
	return within
}
