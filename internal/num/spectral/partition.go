package spectral

import (
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Partition is the connected components of a graph, numbered from the largest. The first few are the groups that
// get eigenvectors; the others are too small to need them, or too many.
type Partition struct {
	ops.Groups
	Sizes  []int // of each component
	Solved int   // how many components are groups

	component []int32 // of each vertex; nil if there is only one
	runs      []int   // where each group's runs begin, and where the last one's end
}

// newPartition takes what Graph.Components returns.
func newPartition(roots []int32, n, maxGroups int) Partition {
	const minGroupSize, maxRuns = 4, 256
	p := Partition{component: roots, Sizes: []int{n}, runs: []int{0}}
	if roots != nil {
		p.number()
	}
	runSize, first := max(n/maxRuns, 256), 0
	for _, size := range p.Sizes[:min(len(p.Sizes), maxGroups)] {
		if size < minGroupSize {
			break
		}
		for end := first + size; first < end; {
			first = min(first+runSize, end)
			p.RunEnds = append(p.RunEnds, int32(first))
		}
		p.Solved, p.runs = p.Solved+1, append(p.runs, len(p.RunEnds))
	}
	if roots != nil {
		p.Of = make([]int32, n)
		for v, c := range p.component {
			if p.Of[v] = c; int(c) >= p.Solved {
				p.Of[v] = -1
			}
		}
	}
	return p
}

// number turns roots into the numbers of components, and lists the vertices of each in turn by a counting sort.
func (p *Partition) number() {
	var roots []int32
	counts := make([]int32, len(p.component))
	for v, root := range p.component {
		if counts[root]++; int(root) == v {
			roots = append(roots, root)
		}
	}
	slices.SortStableFunc(roots, func(a, b int32) int { return int(counts[b] - counts[a]) })
	p.Sizes, p.Members = make([]int, len(roots)), make([]int32, len(p.component))
	numbers, next := counts, make([]int, len(roots)+1)
	for c, root := range roots {
		p.Sizes[c], next[c+1] = int(counts[root]), next[c]+int(counts[root])
		numbers[root] = int32(c)
	}
	for v, root := range p.component {
		c := numbers[root]
		p.component[v], p.Members[next[c]] = c, int32(v)
		next[c]++
	}
}

// ComponentOf returns the number of a vertex's component.
func (p *Partition) ComponentOf(vertex int) int {
	if p.component == nil {
		return 0
	}
	return int(p.component[vertex])
}
