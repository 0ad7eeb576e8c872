package cluster

import (
	"container/heap"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/num/unionfind"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// dendrogram is a tree of merges, from the lowest up. With n rows, nodes below n are rows, and merge i makes node n + i.
type dendrogram struct {
	children  []int32 // two for each merge
	distances []float64
}

func (d dendrogram) leaves() int { return len(d.distances) + 1 }

// newDendrogram numbers the nodes of merges that are in order. With sorted, the lesser child of each comes first.
func newDendrogram(merges []ops.Merge, sorted bool) dendrogram {
	n := len(merges) + 1
	d := dendrogram{hostmemory.Make[int32](2 * len(merges)), hostmemory.Make[float64](len(merges))}
	sets := unionfind.New(n)
	nodes := hostmemory.Clone(sets) // by root
	for i, m := range merges {
		a, b := sets.Find(m.A), sets.Find(m.B)
		left, right := nodes[a], nodes[b]
		if sorted {
			left, right = min(left, right), max(left, right)
		}
		d.children[2*i], d.children[2*i+1], d.distances[i] = left, right, m.Height
		sets[max(a, b)], nodes[min(a, b)] = min(a, b), int32(n+i)
	}
	return d
}

func (d dendrogram) check() error {
	if len(d.children) != 2*len(d.distances) {
		return errors.New("its arrays differ in length")
	}
	merged := hostmemory.Make[bool](len(d.children))
	for at, child := range d.children {
		if child < 0 || int(child) >= d.leaves()+at/2 || merged[child] {
			return fmt.Errorf("merge %d has the child %d", at/2, child)
		}
		merged[child] = true
	}
	if !(slices.Min(d.distances) >= 0) || math.IsInf(slices.Max(d.distances), 1) || !slices.IsSorted(d.distances) {
		return errors.New("its distances are not finite and increasing from zero")
	}
	return nil
}

// clustersBelow returns how many clusters the merges below a distance leave.
func (d dendrogram) clustersBelow(distance float64) int {
	merges, _ := slices.BinarySearch(d.distances, distance)
	return d.leaves() - merges
}

// cut undoes the last merges until there are this many clusters, and returns each row's. They are numbered as scikit-learn
// numbers them: by their places in the binary heap from which it takes the next node to split.
func (d dendrogram) cut(clusters int) []int32 {
	n := d.leaves()
	tops := &maxHeap{int32(2*n - 2)}
	for merge := n - 2; len(*tops) < clusters; merge-- {
		heap.Push(tops, d.children[2*merge])
		(*tops)[0] = d.children[2*merge+1]
		heap.Fix(tops, 0)
	}
	labels := hostmemory.Make[int32](2*n - 1)
	for label, node := range *tops {
		labels[node] = int32(label)
	}
	for at := 2*(n-clusters) - 1; at >= 0; at-- {
		labels[d.children[at]] = labels[n+at/2]
	}
	return hostmemory.Clone(labels[:n])
}

// maxHeap is a binary heap of distinct nodes, with the greatest on top.
type maxHeap []int32

func (h maxHeap) Len() int           { return len(h) }
func (h maxHeap) Less(i, j int) bool { return h[i] > h[j] }
func (h maxHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *maxHeap) Push(node any)     { *h = hostmemory.Append(*h, node.(int32)) }

func (h *maxHeap) Pop() (last any) {
	last, *h = (*h)[len(*h)-1], (*h)[:len(*h)-1]
	return last
}
