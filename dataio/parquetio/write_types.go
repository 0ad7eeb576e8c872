package parquetio

import (
	"math"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

var units = map[time.Duration]parquet.TimeUnit{
	time.Millisecond: parquet.Millisecond, time.Microsecond: parquet.Microsecond, time.Nanosecond: parquet.Nanosecond,
}

// representable gives times a unit that Parquet has, or makes them text. It has no seconds, and no durations.
func representable(c *column.Column) column.Column {
	if c.Tick == 0 {
		return *c
	}
	times, fit := *c, false
	switch c.Type {
	case column.Date:
		fit = slices.Min(c.Ints) >= math.MinInt32 && slices.Max(c.Ints) <= math.MaxInt32
	case column.Timestamp:
		times.Tick = min(c.Tick, time.Millisecond)
		times.Ints, fit = c.TicksOf(times.Tick)
	case column.TimeOfDay:
		times.Tick = min(c.Tick, time.Microsecond) // so that it is always an INT64
		times.Ints, fit = c.TicksOf(times.Tick)
	}
	if fit {
		return times
	}
	return c.AsText()
}

func nodeOf(c *column.Column) (node parquet.Node) {
	switch {
	case c.Type == column.Binary:
		node = parquet.Leaf(parquet.ByteArrayType)
	case c.Kind == column.Text:
		node = parquet.Encoded(parquet.String(), &parquet.RLEDictionary)
	case c.Type == column.Boolean:
		node = parquet.Leaf(parquet.BooleanType)
	case c.Type == column.Date:
		node = parquet.Date()
	case c.Type == column.Timestamp:
		node = parquet.TimestampAdjusted(units[c.Tick], c.Zone != "")
	case c.Type == column.TimeOfDay:
		node = parquet.TimeAdjusted(units[c.Tick], false)
	case c.Type == column.Unsigned:
		node = parquet.Uint(64)
	case c.Float32s != nil:
		node = parquet.Leaf(parquet.FloatType)
	case c.Float64s != nil:
		node = parquet.Leaf(parquet.DoubleType)
	default:
		node = parquet.Int(64)
	}
	if c.Kind == column.Vector {
		node = parquet.List(node)
	}
	if c.Nulls != nil {
		node = parquet.Optional(node)
	}
	return node
}

func appendCell(dst []parquet.Value, c *column.Column, row int) []parquet.Value {
	if c.IsNull(row) {
		return append(dst, parquet.NullValue().Level(0, 0, 0))
	}
	definition := 0
	if c.Kind == column.Vector {
		definition++
	}
	if c.Nulls != nil {
		definition++
	}
	for k := range c.Width {
		var v parquet.Value
		switch i := row*c.Width + k; {
		case c.Kind == column.Text:
			v = parquet.ByteArrayValue(c.Bytes(row))
		case c.Type == column.Boolean:
			v = parquet.BooleanValue(c.At(row, k) != 0)
		case c.Type == column.Date:
			v = parquet.Int32Value(int32(c.Ints[i]))
		case c.Float32s != nil:
			v = parquet.FloatValue(c.Float32s[i])
		case c.Float64s != nil:
			v = parquet.DoubleValue(c.Float64s[i])
		default:
			v = parquet.Int64Value(c.Ints[i])
		}
		dst = append(dst, v.Level(min(k, 1), definition, 0))
	}
	return dst
}
