package collection

import "slices"

// growth is how many times larger a segment is than all the smaller ones and its own dead rows together. So a million rows
// have about four segments, and a row is rebuilt about five times at each size.
const growth = 4

// tier is a segment as it will be once the merges have ended.
type tier[K ID] struct {
	merge      *merge[K] // nil if it is one already
	place      int       // of its first part
	rows, live int
}

// tiersOf returns the tiers, from the largest.
func tiersOf[K ID](parts []part[K]) []tier[K] {
	tiers := make([]tier[K], 0, len(parts))
	for place, p := range parts {
		if p.merge == nil {
			tiers = append(tiers, tier[K]{nil, place, len(p.ids), p.count})
		} else if at := slices.IndexFunc(tiers, func(t tier[K]) bool { return t.merge == p.merge }); at >= 0 {
			tiers[at].live += p.count
		} else {
			tiers = append(tiers, tier[K]{p.merge, place, p.merge.rows, p.count})
		}
	}
	slices.SortFunc(tiers, func(a, b tier[K]) int { return b.live - a.live })
	return tiers
}

// overdue returns the places of the parts to merge: those of the largest tier that falls short of growth, and of all smaller.
func overdue[K ID](parts []part[K]) []int {
	tiers, smaller, first := tiersOf(parts), 0, -1
	for i, t := range slices.Backward(tiers) {
		if growth*(smaller+t.rows-t.live) >= t.live {
			first = i
		}
		smaller += t.live
	}
	if first < 0 {
		return nil
	}
	return placesOf(parts, tiers[first:])
}

// unlessCompact returns the place of every part, or none if they already make one tier with no dead rows.
func unlessCompact[K ID](parts []part[K]) []int {
	tiers := tiersOf(parts)
	if len(tiers) == 1 && tiers[0].live == tiers[0].rows {
		return nil
	}
	return placesOf(parts, tiers)
}

func placesOf[K ID](parts []part[K], tiers []tier[K]) (places []int) {
	for place, p := range parts {
		if slices.ContainsFunc(tiers, func(t tier[K]) bool { return t.place == place || t.merge != nil && t.merge == p.merge }) {
			places = append(places, place)
		}
	}
	return places
}
