package parquetio

import (
	"fmt"

	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"

	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
)

// decoder fills dst from the values of a page.
type decoder[T any] func(dst []T, encoding format.Encoding, src []byte, s *scratch) error

func unknownEncoding(encoding format.Encoding) error {
	return fmt.Errorf("its encoding, %v, cannot be read; save it with the default one", encoding)
}

// fixed returns a decoder of values that are size bytes each. It brings every encoding to PLAIN, with a byte for each
// boolean, and then calls convert.
func fixed[T any](physical format.Type, size int, convert func(dst []T, plain []byte)) decoder[T] {
	return func(dst []T, encoding format.Encoding, src []byte, s *scratch) (err error) {
		n := len(dst)
		switch {
		case n == 0:
			return nil
		case physical == format.Boolean && encoding == format.RLE:
			s.plain, err = decodeLevels(s.plain, (&cursor{rest: src}).prefixed(), 1, n)
		case physical == format.Boolean && encoding == format.Plain && 8*len(src) >= n:
			s.plain = resize(s.plain, n)
			for i := range s.plain {
				s.plain[i] = src[i/8] >> (i % 8) & 1
			}
		case encoding == format.Plain && len(src) >= n*size:
			convert(dst, src)
			return nil
		case encoding == format.ByteStreamSplit && len(src) == n*size:
			if floats, ok := any(dst).([]float32); ok && size == 4 {
				_, err = new(bytestreamsplit.Encoding).DecodeFloat(floats, src) // vectorised, and in place
				return err
			}
			s.plain, err = new(bytestreamsplit.Encoding).DecodeFixedLenByteArray(s.plain, src, size)
		case encoding == format.Plain || encoding == format.ByteStreamSplit:
			return codec.ErrTruncated
		case encoding == format.DeltaBinaryPacked && (physical == format.Int32 || physical == format.Int64):
			s.plain, err = decodeDeltas(s.plain[:0], src, size, n)
		case encoding == format.DeltaByteArray && physical == format.FixedLenByteArray:
			s.plain, err = decodePrefixedFixed(s.plain[:0], src, size, n)
		default:
			return unknownEncoding(encoding)
		}
		if err == nil {
			convert(dst, s.plain)
		}
		return err
	}
}

func (r *reader) decodeStrings(dst []string, encoding format.Encoding, src []byte, _ *scratch) error {
	if err := r.budget.Spend(int64(len(src)), 1); err != nil || len(dst) == 0 {
		return err
	}
	switch encoding {
	case format.Plain:
		all, c := string(src), cursor{rest: src}
		for i := range dst {
			length := len(c.prefixed())
			if c.overrun {
				return codec.ErrTruncated
			}
			dst[i] = all[len(src)-len(c.rest)-length:][:length]
		}
		return nil
	case format.DeltaLengthByteArray, format.DeltaByteArray:
		return decodePrefixed(src, len(dst), encoding == format.DeltaByteArray, func(i int, value []byte) error {
			err := r.budget.Spend(int64(len(value)), 1)
			if err == nil {
				dst[i] = string(value)
			}
			return err
		})
	default:
		return unknownEncoding(encoding)
	}
}

// trimRuns returns the runs of the RLE/bit-packed hybrid encoding that hold n values of width bits. It refuses runs
// that claim many more, for which the decoder would allocate.
func trimRuns(src []byte, width, n int) ([]byte, error) {
	const slack = 1 << 12 // writers pad their last bit-packed group
	c, count := cursor{rest: src}, uint64(0)
	for count < uint64(n) && !c.overrun {
		head := c.uvarint()
		switch run := head >> 1; {
		case run == 0 || run > uint64(n)+slack:
			c.fail()
		case head&1 == 1:
			c.take(run * uint64(width))
			count += 8 * run
		default:
			c.take(uint64(width+7) / 8)
			count += run
		}
	}
	if c.overrun || count > uint64(n)+slack {
		return nil, codec.ErrTruncated
	}
	return src[:len(src)-len(c.rest)], nil
}

func decodeLevels(dst, src []byte, width, n int) ([]byte, error) {
	src, err := trimRuns(src, width, n)
	if err == nil {
		dst, err = (&rle.Encoding{BitWidth: width}).DecodeLevels(resize(dst, n), src)
	}
	if err != nil {
		return nil, err
	}
	return dst[:n], nil
}

// lookUp decodes a dictionary-encoded page: a byte of bit width, and then the indices in runs.
func lookUp[T any](dst, dictionary []T, src []byte, s *scratch) (err error) {
	if len(dst) == 0 {
		return nil
	}
	if len(src) == 0 || src[0] > 32 {
		return codec.ErrTruncated
	}
	if width := int(src[0]); width == 0 {
		s.indices = resize(s.indices, len(dst))
		clear(s.indices)
	} else if src, err = trimRuns(src[1:], width, len(dst)); err == nil {
		s.indices, err = (&rle.Encoding{BitWidth: width}).DecodeInt32(resize(s.indices, len(dst)), src)
	}
	if err != nil {
		return err
	}
	for i, index := range s.indices[:len(dst)] {
		if uint(index) >= uint(len(dictionary)) {
			return codec.ErrTruncated
		}
		dst[i] = dictionary[index]
	}
	return nil
}
