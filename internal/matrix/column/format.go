package column

import (
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/gpuaccel/gpuaccel/internal/matrix/cell"
)

// AppendCSV is [Column.AppendCell] for a CSV file. Text gets quotes where it would be read as something else, and an
// apostrophe where a spreadsheet might run it.
func (c *Column) AppendCSV(dst []byte, row, j int) []byte {
	switch {
	case c.Spelling != nil:
		return c.Spelling.AppendCSV(dst, row, j)
	case c.Kind != Text || c.IsNull(row):
		return c.AppendCell(dst, row, j)
	}
	text := c.Dictionary[c.Codes[row]]
	if !c.AsTyped || cell.LooksLikeFormula(text) && (text[0] <= ' ' || cell.ParseAmount(text).Form == cell.Word) {
		text = cell.Escape(text)
	}
	return cell.AppendCSV(dst, text, !c.isBare(row) && c.Type != JSON && cell.LooksLikeValue(text))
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
	v, bits, whole := c.At(row, j), 64, float64(1<<53)
	if c.Float32s != nil {
		bits, whole = 32, 1e15
	}
	if v == math.Trunc(v) && math.Abs(v) < whole {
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
