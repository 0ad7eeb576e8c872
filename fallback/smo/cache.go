package smo

import (
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
)

// cache keeps the kernel values of some variables with all the active ones, a line for each. A variable takes a line when it
// becomes free, since those change again and again, and gives it up at a bound. Nothing is evicted: the rounds go through the free
// variables in a cycle, which would defeat a rule such as LRU.
type cache struct {
	mostBytes float64
	values    []float64
	lines     []int32 // of each variable, or none
	owners    []int32 // of each line that has been used, or none
	vacant    []int32 // lines
}

const none = -1

// reset empties the cache, for this many variables.
func (c *cache) reset(variables int) {
	c.lines, c.owners, c.vacant = hostmemory.Repeat([]int32{none}, variables), nil, nil
	want := int(min(c.mostBytes/8, float64(variables)*float64(variables)))
	for want > len(c.values) && !hostmemory.Fits(4*8*float64(want)) { // the cache must not take the memory that the fit needs
		want /= 2
	}
	if want > len(c.values) {
		c.values = hugepage.Unzeroed[float64](want)
	}
}

// narrow keeps only the listed variables, which increase, and numbers them anew. Their lines shorten, which makes room for more.
func (c *cache) narrow(kept []int32) {
	renumbered := hostmemory.Repeat([]int32{none}, len(c.lines))
	for i, variable := range kept {
		renumbered[variable] = int32(i)
	}
	old := *c
	c.lines, c.owners, c.vacant = hostmemory.Repeat([]int32{none}, len(kept)), nil, nil
	for _, owner := range old.owners {
		if owner != none && renumbered[owner] != none {
			from, to := old.line(owner), c.take(renumbered[owner]) // which does not start later
			for i, variable := range kept {
				to[i] = from[variable]
			}
		}
	}
}

// line returns a variable's values, or nil.
func (c *cache) line(variable int32) []float64 {
	if c.lines[variable] == none {
		return nil
	}
	return c.values[int(c.lines[variable])*len(c.lines):][:len(c.lines)]
}

// take returns a line for the caller to fill, or nil if there is no room.
func (c *cache) take(variable int32) []float64 {
	switch last := len(c.vacant) - 1; {
	case last >= 0:
		c.lines[variable], c.vacant = c.vacant[last], c.vacant[:last]
		c.owners[c.lines[variable]] = variable
	case (len(c.owners)+1)*len(c.lines) <= len(c.values):
		c.lines[variable], c.owners = int32(len(c.owners)), append(c.owners, variable)
	}
	return c.line(variable)
}

func (c *cache) release(variable int32) {
	if line := c.lines[variable]; line != none {
		c.lines[variable], c.owners[line], c.vacant = none, none, append(c.vacant, line)
	}
}
