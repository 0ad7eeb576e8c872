package arrowio

import (
	"math"
	"slices"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

func newRecord(columns []column.Column) arrow.Record {
	fields, arrays := make([]arrow.Field, len(columns)), make([]arrow.Array, len(columns))
	for j := range columns {
		arrays[j] = newArray(&columns[j])
		defer arrays[j].Release()
		fields[j] = arrow.Field{Name: columns[j].Name, Type: arrays[j].DataType(), Nullable: columns[j].Nulls != nil}
	}
	return array.NewRecord(arrow.NewSchema(fields, nil), arrays, -1)
}

func newArray(c *column.Column) arrow.Array {
	if c.Type == column.Date && (slices.Min(c.Ints) < math.MinInt32 || slices.Max(c.Ints) > math.MaxInt32) {
		c = new(c.AsText())
	}
	if c.Kind == column.Text {
		return newStrings(c)
	}
	kind, raw := elementsOf(c)
	buffers, nulls := []*memory.Buffer{nil, memory.NewBufferBytes(raw)}, 0
	var children []arrow.ArrayData
	if c.Kind == column.Vector {
		children = append(children, array.NewData(kind, c.Rows*c.Width, buffers, nil, 0, 0))
		defer children[0].Release()
		kind, buffers = arrow.FixedSizeListOf(int32(c.Width), kind), []*memory.Buffer{nil}
	}
	if c.Nulls != nil {
		valid := bitmap(c.Rows, func(row int) bool { return !c.Nulls[row] })
		buffers[0], nulls = memory.NewBufferBytes(valid), c.Rows-bitutil.CountSetBits(valid, 0, c.Rows)
	}
	values := array.NewData(kind, c.Rows, buffers, children, nulls, 0)
	defer values.Release()
	return array.MakeFromData(values)
}

var units = map[time.Duration]arrow.TimeUnit{
	time.Second: arrow.Second, time.Millisecond: arrow.Millisecond, time.Microsecond: arrow.Microsecond, time.Nanosecond: arrow.Nanosecond,
}

// elementsOf returns the type of a column's numbers, and their buffer.
func elementsOf(c *column.Column) (arrow.DataType, []byte) {
	switch unit := units[c.Tick]; {
	case c.Type == column.Boolean:
		return arrow.FixedWidthTypes.Boolean, bitmap(c.Rows, func(row int) bool { return c.At(row, 0) != 0 })
	case c.Type == column.Date:
		return arrow.FixedWidthTypes.Date32, narrow(c.Ints)
	case c.Type == column.Timestamp:
		return &arrow.TimestampType{Unit: unit, TimeZone: c.Zone}, arrow.GetBytes(c.Ints)
	case c.Type == column.TimeOfDay && c.Tick >= time.Millisecond:
		return &arrow.Time32Type{Unit: unit}, narrow(c.Ints)
	case c.Type == column.TimeOfDay:
		return &arrow.Time64Type{Unit: unit}, arrow.GetBytes(c.Ints)
	case c.Type == column.Duration:
		return &arrow.DurationType{Unit: unit}, arrow.GetBytes(c.Ints)
	case c.Type == column.Unsigned:
		return arrow.PrimitiveTypes.Uint64, arrow.GetBytes(c.Ints)
	case c.Float32s != nil:
		return arrow.PrimitiveTypes.Float32, arrow.GetBytes(c.Float32s)
	case c.Float64s != nil:
		return arrow.PrimitiveTypes.Float64, arrow.GetBytes(c.Float64s)
	default:
		return arrow.PrimitiveTypes.Int64, arrow.GetBytes(c.Ints)
	}
}

func narrow(ticks []int64) []byte {
	values := make([]int32, len(ticks))
	for i, v := range ticks {
		values[i] = int32(v)
	}
	return arrow.GetBytes(values)
}

func bitmap(n int, isSet func(i int) bool) []byte {
	bits := make([]byte, bitutil.BytesForBits(int64(n)))
	for i := range n {
		bitutil.SetBitTo(bits, i, isSet(i))
	}
	return bits
}

func newStrings(c *column.Column) arrow.Array {
	var size int64
	for row, code := range c.Codes {
		if !c.IsNull(row) {
			size += int64(len(c.Dictionary[code]))
		}
	}
	kind, large := arrow.BinaryTypes.String, arrow.BinaryTypes.LargeString
	if c.Type == column.Binary {
		kind, large = arrow.BinaryTypes.Binary, arrow.BinaryTypes.LargeBinary
	}
	if size >= 1<<31 {
		kind = large
	}
	builder := array.NewBinaryBuilder(memory.NewGoAllocator(), kind)
	defer builder.Release()
	for row := range c.Rows {
		if c.IsNull(row) {
			builder.AppendNull()
		} else {
			builder.Append(c.Bytes(row))
		}
	}
	values := builder.NewArray() // which is binary whatever its type says
	defer values.Release()
	return array.MakeFromData(values.Data())
}
