package cell

import "time"

// Time is the parts of a date, a time of day or both, as [ScanTime] found them.
type Time struct {
	numbers, digits [3]int // of the date, in the order written
	count           int
	month           int  // from 1, if it was named
	separator       byte // between the numbers
	hasClock        bool
	clock           int // seconds since midnight, less the zone's offset
	fraction        float64
	invalid         bool
}

// compact reports whether the date is one run of digits, such as 20260304.
func (t *Time) compact() bool { return t.count == 1 && t.digits[0] == 8 && t.month == 0 }

// IsClock reports whether there is only a time of day.
func (t *Time) IsClock() bool { return t.hasClock && t.count == 0 && t.month == 0 }

// NeedsOrder reports whether the date is three numbers, of which the first may be the day.
func (t *Time) NeedsOrder() bool { return t.count == 3 && t.digits[0] <= 2 }

// In returns the seconds since 1970, or since midnight for a time of day, and whether there is such a time. The order
// matters only to a date that needs one, or is compact.
func (t *Time) In(order Order) (seconds float64, ok bool) {
	if t.IsClock() {
		return float64(t.clock) + t.fraction, !t.invalid
	}
	year, month, day := t.date(order)
	if t.invalid || year < 0 || month < 1 || month > 12 || day < 1 || day > 31 {
		return 0, false
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return float64(date.Unix()+int64(t.clock)) + t.fraction, day <= 28 || date.Day() == day
}

func (t *Time) date(order Order) (year, month, day int) {
	n, yearFirst := t.numbers, t.digits[0] == 4
	switch {
	case t.compact() && order == DMY:
		return n[0] % 1e4, n[0] / 1e4 % 100, n[0] / 1e6
	case t.compact() && order == MDY:
		return n[0] % 1e4, n[0] / 1e6, n[0] / 1e4 % 100
	case t.compact():
		return n[0] / 1e4, n[0] / 100 % 100, n[0] % 100
	case t.month != 0 && t.count == 1 && yearFirst:
		return n[0], t.month, 1
	case t.month != 0 && t.count == 2 && (yearFirst || order == YMD && t.digits[1] == 2):
		return t.year(0), t.month, n[1]
	case t.month != 0 && t.count == 2:
		return t.year(1), t.month, n[0]
	case t.month != 0:
	case t.count == 2 && yearFirst:
		return n[0], n[1], 1
	case t.count == 2 && t.digits[1] == 4:
		return n[1], n[0], 1
	case t.count != 3:
	case yearFirst || order == YMD && t.digits[2] <= 2:
		return t.year(0), n[1], n[2]
	case order == DMY:
		return t.year(2), n[1], n[0]
	case order == MDY:
		return t.year(2), n[0], n[1]
	}
	return -1, 0, 0
}

// year takes two digits as POSIX does: from 1969 to 2068.
func (t *Time) year(i int) int {
	switch n := t.numbers[i]; {
	case t.digits[i] == 4:
		return n
	case t.digits[i] != 2:
		return -1
	case n < 69:
		return 2000 + n
	default:
		return 1900 + n
	}
}

// looksLikeDate reports whether the numbers have the lengths of a date's, whatever their values.
func (t *Time) looksLikeDate() bool {
	d := t.digits
	switch {
	case t.month != 0:
		return t.count == 1 && d[0] == 4 || t.count == 2 && (d[0] <= 2 && (d[1] == 2 || d[1] == 4) || d[0] == 4 && d[1] <= 2)
	case t.count == 2: // a month; 2012-13 and 1/2000 are not
		year, month, _ := t.date("")
		return d[0]+d[1] == 6 && t.separator != '.' && year >= 1000 && year < 3000 && month >= 1 && month <= 12
	case t.count == 3:
		return d[1] <= 2 && (d[0] == 4 && d[2] <= 2 || d[0] <= 2 && (d[2] == 2 || d[2] == 4))
	default:
		return t.compact()
	}
}
