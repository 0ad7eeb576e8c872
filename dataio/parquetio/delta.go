package parquetio

import (
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/delta"

	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
)

// deltas checks and consumes one DELTA_BINARY_PACKED sequence, which must hold n integers of at most the given bits.
// parquet-go's decoder would allocate for any count that is claimed, and does not say where a sequence ends.
func (c *cursor) deltas(n int, bits byte) []byte {
	start := c.rest
	block, groups, count := c.uvarint(), c.uvarint(), c.uvarint()
	if c.uvarint(); count != uint64(n) || groups == 0 || block < groups || block > 1<<16 {
		c.fail()
	}
	for left := n - 1; left > 0 && !c.overrun; {
		c.uvarint()
		for _, width := range c.take(groups) {
			if left <= 0 {
				break
			}
			if width > bits {
				c.fail()
			}
			c.take(block / groups * uint64(width) / 8)
			left -= int(block / groups)
		}
	}
	if c.overrun {
		return nil
	}
	return slices.Grow(start[:len(start)-len(c.rest)], padding)
}

func (c *cursor) deltas32(n int) []int32 {
	values, err := new(delta.BinaryPackedEncoding).DecodeInt32(nil, c.deltas(n, 32))
	if err != nil || len(values) != n {
		c.fail()
	}
	return values
}

// decodeDeltas appends n integers of size bytes to dst, in the PLAIN encoding.
func decodeDeltas(dst, src []byte, size, n int) ([]byte, error) {
	c := cursor{rest: src}
	if size == 4 {
		if values := c.deltas32(n); !c.overrun {
			return binary.Append(dst, le, values)
		}
	} else if values, err := new(delta.BinaryPackedEncoding).DecodeInt64(nil, c.deltas(n, 64)); err == nil && len(values) == n {
		return binary.Append(dst, le, values)
	}
	return nil, codec.ErrTruncated
}

// decodePrefixed yields n byte arrays in DELTA_LENGTH_BYTE_ARRAY or, if shared, in DELTA_BYTE_ARRAY, where each begins
// with a prefix of the one before.
func decodePrefixed(src []byte, n int, shared bool, yield func(i int, value []byte) error) error {
	c := cursor{rest: src}
	var prefixes []int32
	if shared {
		prefixes = c.deltas32(n)
	}
	var value []byte
	for i, length := range c.deltas32(n) {
		kept := 0
		if shared && !c.overrun {
			kept = int(prefixes[i])
		}
		suffix := c.take(uint64(length))
		if c.overrun || kept < 0 || kept > len(value) {
			return codec.ErrTruncated
		}
		value = append(value[:kept], suffix...)
		if err := yield(i, value); err != nil {
			return err
		}
	}
	if c.overrun {
		return codec.ErrTruncated
	}
	return nil
}

func decodePrefixedFixed(dst, src []byte, size, n int) ([]byte, error) {
	err := decodePrefixed(src, n, true, func(_ int, value []byte) error {
		if dst = append(dst, value...); len(value) != size {
			return codec.ErrTruncated
		}
		return nil
	})
	return dst, err
}
