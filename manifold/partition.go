package manifold

import (
	"cmp"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// partition is the components of a graph, greatest first. The leading ones are the groups that get
// eigenvectors; the others are too small to need them, or too many.
type partition struct {
	ops.Groups
	component []int32 // of each vertex; nil if there is only one
	sizes     []int
	runs      []int // where each group's runs begin, and where the last one's end
}

// newPartition takes what Graph.Components returns.
func newPartition(roots []int32, n, mostGroups int) partition {
	const leastGroup, mostRuns = 4, 256
	p := partition{component: roots, sizes: []int{n}, runs: []int{0}}
	if roots != nil {
		p.number()
	}
	runSize, first := max(n/mostRuns, 256), 0
	for _, size := range p.sizes[:min(len(p.sizes), mostGroups)] {
		if size < leastGroup {
			break
		}
		for end := first + size; first < end; {
			first = min(first+runSize, end)
			p.RunEnds = append(p.RunEnds, int32(first))
		}
		p.runs = append(p.runs, len(p.RunEnds))
	}
	if roots != nil {
		p.Of = make([]int32, n)
		for v, c := range p.component {
			if p.Of[v] = c; int(c) >= len(p.runs)-1 {
				p.Of[v] = -1
			}
		}
	}
	return p
}

// number turns roots into the numbers of components, and lists the vertices of each in turn.
func (p *partition) number() {
	var roots []int32
	counts := make([]int32, len(p.component))
	for v, root := range p.component {
		if counts[root]++; int(root) == v {
			roots = append(roots, root)
		}
	}
	slices.SortStableFunc(roots, func(a, b int32) int { return int(counts[b] - counts[a]) })
	p.sizes, p.Members = make([]int, len(roots)), make([]int32, len(p.component))
	numbers, next := counts, make([]int, len(roots)+1)
	for c, root := range roots {
		p.sizes[c], next[c+1] = int(counts[root]), next[c]+int(counts[root])
		numbers[root] = int32(c)
	}
	for v, root := range p.component {
		c := numbers[root]
		p.component[v], p.Members[next[c]] = c, int32(v)
		next[c]++
	}
}

func (p partition) componentOf(vertex int) int {
	if p.component == nil {
		return 0
	}
	return int(p.component[vertex])
}

// cell is a rectangle in the first two dimensions of the unit cube.
type cell struct{ low, size [2]float32 }

// tile shares a cell among components, by their sizes, so that they lie as their sites do and do not overlap.
func (p partition) tile(cells []cell, components []int, sites [][2]float32, whole cell, axes int) {
	if len(components) == 1 {
		cells[components[0]] = whole
		return
	}
	axis, total := 0, 0
	if axes > 1 && whole.size[1] > whole.size[0] {
		axis = 1
	}
	slices.SortFunc(components, func(a, b int) int { return cmp.Or(cmp.Compare(sites[a][axis], sites[b][axis]), a-b) })
	for _, c := range components {
		total += p.sizes[c]
	}
	cut, before := 1, p.sizes[components[0]]
	for ; cut < len(components)-1 && 2*before+p.sizes[components[cut]] < total; cut++ {
		before += p.sizes[components[cut]]
	}
	lower, upper := whole, whole
	lower.size[axis] *= float32(before) / float32(total)
	upper.low[axis], upper.size[axis] = whole.low[axis]+lower.size[axis], whole.size[axis]*(float32(total-before)/float32(total))
	p.tile(cells, components[:cut], sites, lower, axes)
	p.tile(cells, components[cut:], sites, upper, axes)
}
