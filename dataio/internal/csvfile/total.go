package csvfile

import (
	"math"
	"regexp"
	"slices"
)

var totalLabel = regexp.MustCompile(`(?i)^((grand )?totals?|sum|summe|gesamt):?$`)

// EndsInTotal is part of column.Source.
func (g *grid) EndsInTotal() bool {
	last := len(g.starts) - 1
	cells, _ := g.cellsAt(last, g.width, nil) // parse has read the row
	if last < 2 || !slices.ContainsFunc(cells, func(c field) bool { return totalLabel.MatchString(c.text) }) {
		return false
	}
	return slices.ContainsFunc(g.read, func(n *numbers) bool {
		if n == nil || n.values == nil {
			return false
		}
		sum, terms := 0.0, 0
		for row := range last {
			if v := n.values[row*n.stride]; v != 0 && !math.IsNaN(v) {
				sum, terms = sum+v, terms+1
			}
		}
		return terms > 1 && math.Abs(n.values[last*n.stride]-sum) < 1e-3*math.Abs(sum)
	})
}
