package parquetio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"sync/atomic"
	"unsafe"

	"github.com/parquet-go/parquet-go/format"

	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
	"github.com/gpuaccel/gpuaccel/internal/column"
)

var le = binary.LittleEndian

// readColumn chooses how the field's bytes become values.
func (r *reader) readColumn(c *column.Column, f *field) error {
	if f.structure {
		c.Unusable("a structure, a map or nested lists")
		return nil
	}
	m, scale, name := meaningOf(f.leaf)
	physical, size := f.leaf.Type.V, int(f.leaf.TypeLength.V)
	integer := physical == format.Int32 || physical == format.Int64
	if integer {
		size = 4 << (physical - format.Int32)
	}
	var err error
	switch {
	case m == asStored && physical == format.Float:
		err = readValues(r, c, f, fixed(physical, 4, decodeFloats))
	case m == asStored && physical == format.Double:
		err = readValues(r, c, f, fixed(physical, 8, each(8, func(b []byte) float64 { return math.Float64frombits(le.Uint64(b)) })))
	case m == half && physical == format.FixedLenByteArray && size == 2:
		err = readValues(r, c, f, fixed(physical, 2, each(2, func(b []byte) float32 { return column.Half(le.Uint16(b)) })))
	case m == asStored && physical == format.Boolean:
		err = readValues(r, c, f, fixed(physical, 1, each(1, func(b []byte) float64 { return float64(b[0]) })))
	case m == unsigned && physical == format.Int64:
		err = readValues(r, c, f, fixed(physical, 8, each(8, func(b []byte) float64 { return float64(le.Uint64(b)) })))
	case (m == asStored || m == unsigned) && integer && f.lists > 0:
		err = readValues(r, c, f, fixed(physical, size, each(size, func(b []byte) float64 { return float64(integerOf(b, m)) })))
	case (m == asStored || m == unsigned) && integer:
		err = readValues(r, c, f, fixed(physical, size, each(size, func(b []byte) int64 { return integerOf(b, m) })))
	case m == decimal && (integer || physical == format.FixedLenByteArray && size > 0 && size <= 32):
		err = readValues(r, c, f, fixed(physical, size, each(size, func(b []byte) float64 { return decimalOf(b, integer, scale) })))
	case m == text && physical == format.ByteArray && f.lists == 0:
		err = readValues(r, c, f, r.decodeStrings)
	case f.lists > 0:
		c.Unusable("a list of " + name)
	default:
		c.Unusable(name)
	}
	if err != nil && r.ctx.Err() == nil {
		return fmt.Errorf("column %.80q: %w", c.Name, err)
	}
	return err
}

func each[T any](size int, convert func([]byte) T) func([]T, []byte) {
	return func(dst []T, raw []byte) {
		for i := range dst {
			dst[i] = convert(raw[i*size:][:size])
		}
	}
}

func decodeFloats(dst []float32, raw []byte) {
	if binary.NativeEndian.Uint16([]byte{1, 0}) == 1 {
		copy(bytesOf(dst), raw)
	} else {
		each(4, func(b []byte) float32 { return math.Float32frombits(le.Uint32(b)) })(dst, raw)
	}
}

func bytesOf(values []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))
}

func integerOf(b []byte, m meaning) int64 {
	switch {
	case len(b) == 8:
		return int64(le.Uint64(b))
	case m == unsigned:
		return int64(le.Uint32(b))
	default:
		return int64(int32(le.Uint32(b)))
	}
}

// decimalOf goes through text, which rounds once.
func decimalOf(b []byte, integer bool, scale int) float64 {
	unscaled := new(big.Int)
	if integer {
		unscaled.SetInt64(integerOf(b, asStored))
	} else if unscaled.SetBytes(b); b[0] >= 0x80 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	v, _ := strconv.ParseFloat(unscaled.String()+"e"+strconv.Itoa(-scale), 64)
	return v
}

// readValues decodes every page on the assumption that rows are equally long and nothing is null, so that
// each page's place in the result is known.
func readValues[T column.Value](r *reader, c *column.Column, f *field, decode decoder[T]) error {
	chunks, pages, total, err := r.findPages(f)
	if err != nil {
		return err
	}
	if c.Width = int(total / int64(c.Rows)); f.lists > 0 {
		c.Kind = column.Vector
	}
	if total%int64(c.Rows) != 0 || c.Width == 0 || c.Width > math.MaxInt32 {
		return r.findFault(c, f, pages)
	}
	if err := r.budget.Spend(total, int64(unsafe.Sizeof(*new(T)))); err != nil {
		return err
	}
	dictionaries := make([][]T, len(chunks))
	err = r.each(len(chunks), func(i int) (err error) {
		dictionaries[i], err = readDictionary(r, chunks[i], decode)
		return err
	})
	if err != nil {
		return err
	}
	values := make([]T, total)
	var irregular atomic.Bool
	err = r.each(len(pages), func(i int) error {
		if irregular.Load() {
			return nil
		}
		p, s := &pages[i], scratches.Get().(*scratch)
		defer scratches.Put(s)
		encoded, err := r.open(p, f, s)
		if err != nil {
			return err
		}
		if !isRegular(p, f, s, c.Width) {
			irregular.Store(true)
			return nil
		}
		dst := values[p.first:][:p.count]
		if p.encoding == format.RLEDictionary || p.encoding == format.PlainDictionary {
			return lookUp(dst, dictionaries[p.chunk], encoded, s)
		}
		return decode(dst, p.encoding, encoded, s)
	})
	if err == nil && irregular.Load() {
		return r.findFault(c, f, pages)
	}
	column.Store(c, values)
	return err
}

func isRegular(p *page, f *field, s *scratch, width int) bool {
	if f.defined > 0 && bytes.Count(s.definitions, []byte{f.defined}) != p.count {
		return false
	}
	if f.lists == 0 {
		return true
	}
	starts := 0
	for i := (width - int(p.first%int64(width))) % width; i < p.count; i += width {
		if starts++; s.repetitions[i] != 0 {
			return false
		}
	}
	return bytes.Count(s.repetitions, []byte{0}) == starts
}

// findFault goes through the levels in order, to mark the first row that is null or ragged.
func (r *reader) findFault(c *column.Column, f *field, pages []page) error {
	s := new(scratch)
	row, length := -1, 0
	endRow := func() (ragged bool) {
		if row == 0 {
			c.Width = length
		} else if row > 0 && length != c.Width {
			c.Ragged(row, length, c.Width)
		}
		return c.Fault != nil
	}
	if c.Kind != column.Vector {
		c.Kind = column.Number
		if f.leaf.Type.V == format.ByteArray {
			c.Kind = column.Text
		}
	}
	for i := range pages {
		if _, err := r.open(&pages[i], f, s); err != nil || r.ctx.Err() != nil {
			return errors.Join(err, r.ctx.Err())
		}
		for k := range pages[i].count {
			if f.lists == 0 || s.repetitions[k] == 0 {
				if endRow() {
					return nil
				}
				row, length = row+1, 0
			}
			if f.defined == 0 || s.definitions[k] == f.defined {
				length++
			} else if f.lists == 0 || s.definitions[k] != f.emptyLevel {
				c.Null(row)
				return nil
			}
		}
	}
	if endRow() || c.Width == 0 && row+1 == c.Rows {
		return nil
	}
	return codec.ErrTruncated
}
