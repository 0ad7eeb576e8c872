package column

import (
	"math"
	"math/big"
	"strconv"
	"time"
)

// ForWriting returns the columns ready to be written, with nothing lost: each is contiguous, and has no Fault unless it is
// a Text. Any may have Nulls.
func ForWriting(columns []Column) ([]Column, *Fault) {
	settled := make([]Column, len(columns))
	for i, c := range columns {
		if c.Exact != nil {
			var fault *Fault
			if c, fault = c.Exact(); fault != nil {
				return nil, fault
			}
		}
		s := &settled[i]
		*s = Column{Name: columns[i].Name, Kind: c.Kind, Rows: c.Rows, Width: c.Width, Type: c.Type, Tick: c.Tick, Zone: c.Zone, Bare: c.Bare, Nulls: c.Nulls, Spelling: c.Spelling}
		switch {
		case c.Defect() != nil:
			return nil, c.Fault
		case c.Kind == Text:
			s.StoreText(c.Codes, c.Dictionary)
		case c.Width == 0:
			return nil, c.FaultAt(0, "the list is empty; drop the column")
		case c.Float32s != nil:
			Store(s, dense(&c, c.Float32s))
		case c.Float64s != nil:
			Store(s, dense(&c, c.Float64s))
		default:
			Store(s, c.Ints)
		}
		s.Kind = c.Kind
	}
	return settled, nil
}

// Verbatim is [ForWriting] for columns that are only passed through, such as identifiers. Numbers from a text file
// also get their Spelling, which is what a text file then gets.
func Verbatim(columns []Column) ([]Column, *Fault) { return ForWriting(columns) }

func dense[T float32 | float64](c *Column, values []T) []T {
	if c.Stride == c.Width {
		return values[:c.Rows*c.Width]
	}
	packed := make([]T, c.Rows*c.Width)
	scatter(packed, c.Width, values, c, c.Rows)
	return packed
}

// AppendCell appends element j of a row as text, with no quotes. A null is empty, a time is in ISO 8601, a duration
// is in seconds, and a number has the fewest digits that read back to it.
func (c *Column) AppendCell(dst []byte, row, j int) []byte {
	switch {
	case c.Spelling != nil:
		return c.Spelling.AppendCell(dst, row, j)
	case c.IsNull(row):
		return dst
	case c.Kind == Text:
		return append(dst, c.Dictionary[c.Codes[row]]...)
	case c.Type == Boolean:
		return strconv.AppendBool(dst, c.At(row, j) != 0)
	case c.Type == Unsigned:
		return strconv.AppendUint(dst, uint64(c.Ints[row]), 10)
	case c.Type == Duration:
		return append(dst, decimalText(big.NewInt(c.Ints[row]), len(strconv.Itoa(int(time.Second/c.Tick)))-1)...)
	case c.Type != Plain:
		return c.appendTime(dst, row)
	case c.Ints != nil:
		return strconv.AppendInt(dst, c.Ints[row*c.Stride], 10)
	}
	v, bits := c.At(row, j), 64
	if c.Float32s != nil {
		bits = 32
	}
	if v == math.Trunc(v) && math.Abs(v) < 1e15 {
		return strconv.AppendFloat(dst, v, 'f', 0, bits)
	}
	return strconv.AppendFloat(dst, v, 'g', -1, bits)
}

// split returns a time's whole seconds, and the nanoseconds to add to them.
func (c *Column) split(row int) (seconds, nanoseconds int64) {
	ticks := c.Ints[row]
	if c.Tick >= time.Second {
		return ticks * int64(c.Tick/time.Second), 0
	}
	each := int64(time.Second / c.Tick)
	return ticks / each, ticks % each * int64(c.Tick)
}

// Seconds returns a time or a duration in seconds.
func (c *Column) Seconds(row int) float64 {
	seconds, nanoseconds := c.split(row)
	return float64(seconds) + float64(nanoseconds)/1e9
}

func (c *Column) appendTime(dst []byte, row int) []byte {
	layout := "2006-01-02T15:04:05.999999999"
	switch {
	case c.Type == Date:
		layout = time.DateOnly
	case c.Type == TimeOfDay:
		layout = "15:04:05.999999999"
	case c.Zone != "":
		layout = time.RFC3339Nano
	}
	return time.Unix(c.split(row)).UTC().AppendFormat(dst, layout)
}
