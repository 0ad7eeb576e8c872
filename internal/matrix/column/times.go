package column

import (
	"math/bits"

	"github.com/gpuaccel/gpuaccel/internal/matrix/cell"
)

// timeFacts is what an entry shows of its column: a bit for each of cell.Orders in which it is valid, and these.
type timeFacts uint8

const (
	anyOrder   timeFacts = 1<<len(cell.Orders) - 1
	needsOrder timeFacts = 1 << 6
	isClock    timeFacts = 1 << 7
)

// readTime returns a time's value, unless that waits for the column's order.
func readTime(t *cell.Time, given cell.Order) (seconds float64, facts timeFacts) {
	if t.IsClock() {
		facts = isClock
	}
	if given != "" || !t.NeedsOrder() {
		seconds, ok := t.In(given)
		if ok {
			facts |= anyOrder
		}
		return seconds, facts
	}
	for i, order := range cell.Orders {
		if _, ok := t.In(order); ok {
			facts |= 1 << i
		}
	}
	return 0, facts | needsOrder
}

func (r *reading) timeIn(entry int, order cell.Order) float64 {
	t, _ := cell.ScanTime(r.entry(entry))
	seconds, _ := t.In(order)
	return seconds
}

// readTimes checks that every row has a time, and finds the one order of day and month that suits them all.
func (r *reading) readTimes() *Fault {
	possible, first, ordered := anyOrder, -1, -1
	for row, code := range r.Codes {
		if r.classAt(row) == absent {
			continue
		}
		facts := r.times[code]
		switch {
		case r.classes[code] != moment:
			return r.faultAt(row, "is not a date or time; "+strayRemedy)
		case facts&anyOrder == 0 && r.field.Format != "":
			return r.faultAt(row, "is not a date or time like %s; correct it, or set the time-format option", cell.Order(r.field.Format).Example())
		case facts&anyOrder == 0:
			return r.faultAt(row, "is not a valid date or time; write it like 2026-12-31 23:59:59, or name the column in the categories option")
		case first >= 0 && facts&isClock != r.times[r.Codes[first]]&isClock:
			return r.faultAt(row, "and %q are not both dates, or both times of day; correct one, or name the column in the categories option", r.entry(int(r.Codes[first])))
		case facts&possible == 0:
			return r.faultAt(row, "has its day and month in another order than %q above it; correct one", r.entry(int(r.Codes[ordered])))
		}
		if first < 0 {
			first = row
		}
		if facts&needsOrder != 0 && (ordered < 0 || facts&possible != possible) {
			possible, ordered = facts&possible, row
		}
	}
	if ordered < 0 {
		return nil
	}
	order := cell.Orders[bits.TrailingZeros8(uint8(possible))]
	r.eachEntry(func(i int) {
		if r.times[i]&needsOrder != 0 {
			r.values[i] = r.timeIn(i, order)
		}
	})
	for i, other := range cell.Orders {
		if possible&(1<<i) == 0 || other == order {
			continue
		}
		if row := r.firstRow(func(i int) bool { return r.times[i]&needsOrder != 0 && r.timeIn(i, other) != r.values[i] }); row >= 0 {
			return r.faultAt(row, "is ambiguous, and no other row shows the date's format; set the time-format option to %s or %s", formats[order], formats[other])
		}
	}
	if bits.OnesCount8(uint8(possible)) == 1 {
		r.field.Format = string(order)
	}
	return nil
}

var formats = map[cell.Order]string{cell.DMY: "DD/MM/YYYY", cell.MDY: "MM/DD/YYYY", cell.YMD: "YY/MM/DD"}
