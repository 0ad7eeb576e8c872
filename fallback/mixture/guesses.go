package mixture

import "github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"

// leastGuessedCols is the fewest columns at which abandoning scores repays sorting the rows.
const leastGuessedCols = 48

// guesses is each row's likeliest component in the last pass, or nil. Rows with the same guess are scored together, and that
// component first. The others can then be abandoned as soon as they are negligible for a whole tile, as in the partial
// distance search of vector quantisation. A wrong guess only costs time.
type guesses []int32

func newGuesses(rows, cols, components int) guesses {
	if cols < leastGuessedCols || components == 1 {
		return nil
	}
	return hostmemory.Make[int32](rows)
}

func (g guesses) from(row int) guesses { return g[min(row, len(g)):] }

// sort fills order with the numbers of as many rows, by a stable counting sort of their guesses.
func (g guesses) sort(order []int32, components int) {
	if g == nil {
		for row := range order {
			order[row] = int32(row)
		}
		return
	}
	next := make([]int32, components+1)
	for _, k := range g[:len(order)] {
		next[k+1]++
	}
	for k := range components {
		next[k+1] += next[k]
	}
	for row, k := range g[:len(order)] {
		order[next[k]] = int32(row)
		next[k]++
	}
}

// update replaces those guesses that a batch's scores show to be wrong.
func (g guesses) update(b *scoredBatch) {
	for row := 0; g != nil && row < b.rows; row++ {
		if guess := &g[b.list[row]]; b.shares.Values[int(*guess)*b.shares.Stride+row] != b.greatest[row] {
			*guess = b.likeliest(row)
		}
	}
}
