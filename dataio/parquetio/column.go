package parquetio

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"unsafe"

	"github.com/parquet-go/parquet-go/format"

	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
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
		err = readValues(r, c, f, fixed(physical, 2, each(2, func(b []byte) float32 { return column.Float16(le.Uint16(b)) })))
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

// decimalOf converts a decimal by way of its text, so that it is rounded only once.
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
