package parquetio

import (
	"encoding/binary"
	"fmt"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
)

// decodeThrift decodes the struct at the start of b, and returns its length. It first walks the struct to check its
// bounds, since parquet-go's decoder allocates whatever a list claims and recurses without limit.
func decodeThrift(b []byte, into any) (int, error) {
	w := cursor{rest: b}
	if w.skipThrift(thriftStruct, 0); w.overrun {
		return 0, codec.ErrTruncated
	}
	length := len(b) - len(w.rest)
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), b[:length], into); err != nil {
		return 0, fmt.Errorf("its metadata is damaged: %w", err)
	}
	return length, nil
}

// cursor consumes bytes. After an overrun it yields zeros.
type cursor struct {
	rest    []byte
	overrun bool
}

func (c *cursor) fail() { c.rest, c.overrun = nil, true }

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.rest)) {
		c.fail()
		return nil
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) byte() byte {
	if b := c.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (c *cursor) uvarint() uint64 {
	v, n := binary.Uvarint(c.rest)
	if n <= 0 {
		c.fail()
		return 0
	}
	c.rest = c.rest[n:]
	return v
}

// prefixed consumes a 4-byte little-endian length, and then that many bytes.
func (c *cursor) prefixed() []byte {
	if length := c.take(4); length != nil {
		return c.take(uint64(binary.LittleEndian.Uint32(length)))
	}
	return nil
}

// The types of Thrift's compact protocol that Parquet uses.
const (
	thriftTrue = 1 + iota
	thriftFalse
	thriftByte
	thriftI16
	thriftI32
	thriftI64
	thriftDouble
	thriftBinary
	thriftList
	thriftStruct = 12

	maxDepth = 64
)

func (c *cursor) skipThrift(kind byte, depth int) {
	if depth > maxDepth {
		c.fail()
		return
	}
	switch kind {
	case thriftTrue, thriftFalse, thriftByte:
		c.take(1)
	case thriftI16, thriftI32, thriftI64:
		c.uvarint()
	case thriftDouble:
		c.take(8)
	case thriftBinary:
		c.take(c.uvarint())
	case thriftList:
		c.skipList(depth)
	case thriftStruct:
		for field := c.byte(); field != 0; field = c.byte() {
			if field>>4 == 0 {
				c.uvarint()
			}
			if kind := field & 0xf; kind != thriftTrue && kind != thriftFalse { // a boolean field's value is in its header
				c.skipThrift(kind, depth+1)
			}
		}
	default:
		c.fail()
	}
}

func (c *cursor) skipList(depth int) {
	head := c.byte()
	count, kind := uint64(head>>4), head&0xf
	if count == 0xf {
		count = c.uvarint()
	}
	for ; count > 0 && !c.overrun; count-- {
		before := len(c.rest)
		// Parquet lists no empty structs. Each would take a byte in the file, and hundreds once decoded.
		if c.skipThrift(kind, depth+1); kind == thriftStruct && before-len(c.rest) < 3 {
			c.fail()
		}
	}
}
