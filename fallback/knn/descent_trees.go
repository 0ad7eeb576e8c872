package knn

import (
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/gpuaccel/gpuaccel/internal/num/rng"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
)

// initFromTrees starts the lists from the leaves of random projection trees, and returns the rows in the order
// of the first tree's leaves.
func (d *descent) initFromTrees(seed uint64) ([]int32, error) {
	const trees = 8
	var tasks errgroup.Group
	tasks.SetLimit(d.Size)
	orders := make([][]int32, trees)
	for tree := range orders {
		tasks.Go(func() error {
			orders[tree] = make([]int32, d.n)
			for i := range orders[tree] {
				orders[tree][i] = int32(i)
			}
			d.grow(&tasks, new(joiner), orders[tree], rng.SplitMix64(seed, uint64(tree)))
			return nil
		})
	}
	_ = tasks.Wait()
	return orders[0], d.Ctx.Err()
}

// grow splits rows until they make leaves. Every leaf has enough rows to fill its members' lists.
func (d *descent) grow(tasks *errgroup.Group, j *joiner, rows []int32, key uint64) {
	const leastTask = 1024
	least := d.nearest.size + 1
	for len(rows) >= 3*least && d.Ctx.Err() == nil {
		margin := max(least, len(rows)/32)
		cut := min(max(d.split(j, rows, key), margin), len(rows)-margin)
		left, leftKey := rows[:cut], rng.SplitMix64(key, 0)
		if cut < leastTask || !tasks.TryGo(func() error { d.grow(tasks, new(joiner), left, leftKey); return nil }) {
			d.grow(tasks, j, left, leftKey)
		}
		rows, key = rows[cut:], rng.SplitMix64(key, 1)
	}
	if d.Ctx.Err() == nil {
		j.rows = append(j.rows[:0], rows...)
		d.join(j, len(rows))
	}
}

// split moves to the front the rows that are nearer to one random row than to another, and counts them.
func (d *descent) split(j *joiner, rows []int32, key uint64) (cut int) {
	const batch = 256
	state, first := rng.Draw(key, len(rows))
	state, second := rng.Draw(state, len(rows)-1)
	a, b := rows[first], rows[(first+1+second)%len(rows)]
	for start := 0; start < len(rows) && (start%(64*batch) != 63*batch || d.Ctx.Err() == nil); start += batch {
		j.rows = append(j.rows[:0], rows[start:min(start+batch, len(rows))]...)
		toA, toB := j.measure(d.Pairs, a, b, 0)
		for i := range toA {
			nearer := toA[i] < toB[i]
			if toA[i] == toB[i] {
				nearer = rng.SplitMix64(state, uint64(start+i))%2 == 0
			}
			if nearer {
				rows[cut], rows[start+i] = rows[start+i], rows[cut]
				cut++
			}
		}
	}
	return cut
}

// joiner is one worker's scratch.
type joiner struct {
	rows     []int32
	toA, toB []float32
}

// join is NN-descent's local join: it compares each of the first newCount rows with all that follow it.
func (d *descent) join(j *joiner, newCount int) {
	for i := 0; i < min(newCount, len(j.rows)-1); i += 2 {
		a, b := j.rows[i], j.rows[i+1]
		toA, toB := j.measure(d.Pairs, a, b, i+1)
		d.offerPairs(a, j.rows[i+1:], toA)
		d.offerPairs(b, j.rows[i+2:], toB[1:])
	}
}

func (d *descent) offerPairs(row int32, others []int32, distances []float32) {
	for i, other := range others {
		if other != row {
			rank := math.Float32bits(distances[i]) & math.MaxInt32
			d.nearest.offer(row, newEntry(rank, other))
			d.nearest.offer(other, newEntry(rank, row))
		}
	}
}

// measure returns the distances from a and b to the rows from first on.
func (j *joiner) measure(p simd.Pairs, a, b int32, first int) (toA, toB []float32) {
	count := len(j.rows) - first
	j.rows, j.toA, j.toB = append(j.rows, a, a, a), slices.Grow(j.toA[:0], count+3), slices.Grow(j.toB[:0], count+3)
	p.Measure(j.toA, j.toB, a, b, j.rows[first:][:(count+3)&^3])
	j.rows = j.rows[:first+count]
	return j.toA[:count], j.toB[:count]
}
