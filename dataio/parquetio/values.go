package parquetio

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/parquet-go/parquet-go/format"

	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

// readValues decodes the pages in parallel, assuming that rows are equally long and nothing is null, so that each
// page's offset in the result is known. If a page shows otherwise, findFault locates the first bad row.
func readValues[T column.Value](r *reader, c *column.Column, f *field, decode decoder[T]) error {
	chunks, pages, total, err := r.findPages(f)
	if err != nil {
		return err
	}
	if c.Width = int(total / int64(c.Rows)); f.lists > 0 {
		c.Kind = column.Vector
	}
	if err := r.budget.Spend(total, int64(unsafe.Sizeof(*new(T)))); err != nil {
		return err
	}
	if total%int64(c.Rows) != 0 || c.Width > math.MaxInt32 || slices.ContainsFunc(pages, f.cannotBeFull) {
		return r.findFault(c, f, pages)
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
		if p.encoding == format.RLEDictionary || p.encoding == format.PlainDictionary { //nolint:staticcheck // old files use it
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

// cannotBeFull reports whether a page has too few bytes for its count of values, so that the count is wrong or
// includes nulls.
func (f *field) cannotBeFull(p page) bool {
	bits := int64(32)
	switch f.leaf.Type.V {
	case format.Boolean:
		bits = 1
	case format.FixedLenByteArray:
		bits = 8 * int64(f.leaf.TypeLength.V)
	}
	return (p.encoding == format.Plain || p.encoding == format.ByteStreamSplit) && int64(p.count)*bits > 8*p.size
}

// isRegular reports whether a page's levels show no nulls, and a new row every width values.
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
