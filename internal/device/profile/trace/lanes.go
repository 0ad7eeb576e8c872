package trace

// lanes assigns slices to tracks (interval partitioning) so that none overlap: viewers drop or misdraw a slice that
// starts inside another on its track and ends outside it.
type lanes []*lane

type lane struct {
	freeFrom int64
	track    int
	name     string
}

// take returns the lane that became free last, or else a new one. For slices that come in the order
// of their starts, or of their ends, that needs the fewest lanes.
func (ls *lanes) take(start, end int64) *lane {
	var best *lane
	for _, l := range *ls {
		if l.freeFrom <= start && (best == nil || l.freeFrom > best.freeFrom) {
			best = l
		}
	}
	if best == nil {
		best = new(lane)
		*ls = append(*ls, best)
	}
	best.freeFrom = end
	return best
}
