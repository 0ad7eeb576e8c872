package parquetio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
)

// maxRatios is the most that a page can expand by, for every codec that can be read. Brotli's format has no useful
// bound, so it is held to zstd's, but only for pages above 8 MiB.
var maxRatios = map[format.CompressionCodec]int64{
	format.Uncompressed: 1, format.Snappy: codec.MaxSnappyRatio, format.Gzip: codec.MaxGzipRatio, format.Brotli: codec.MaxZstdRatio,
	format.Lz4: codec.MaxLZ4Ratio, format.Lz4Raw: codec.MaxLZ4Ratio, format.Zstd: codec.MaxZstdRatio,
}

func checkRatio(c format.CompressionCodec, stored, size int64) error {
	ratio, known := maxRatios[c]
	if !known {
		return fmt.Errorf("its codec, %v, cannot be read; save it with snappy or zstd", c)
	}
	if size > ratio*stored && (c != format.Brotli || size > 8<<20) {
		return codec.ErrTruncated
	}
	return nil
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

// padding is room past the end of a buffer, which vectorised decoders may touch.
const padding = 64

func resize[T any](buffer []T, n int) []T { return slices.Grow(buffer[:0], n+padding)[:n] }

// decompress never yields more than size bytes, where parquet-go's codecs grow their output without limit.
func decompress(dst, src []byte, c format.CompressionCodec, size int) (_ []byte, err error) {
	switch c {
	case format.Snappy:
		if claimed, _ := s2.DecodedLen(src); claimed != size {
			return nil, codec.ErrTruncated
		}
		dst, err = s2.Decode(resize(dst, size), src)
	case format.Zstd:
		var decoder *zstd.Decoder
		if decoder, err = zstdDecoder(); err == nil {
			dst, err = decoder.DecodeAll(src, resize(dst, size)[:0])
		}
	case format.Lz4, format.Lz4Raw:
		dst = resize(dst, size)
		if c == format.Lz4Raw || !decompressHadoop(dst, src) {
			var n int
			n, err = lz4.UncompressBlock(src, dst)
			dst = dst[:n]
		}
	case format.Gzip:
		var r io.Reader
		if r, err = gzip.NewReader(bytes.NewReader(src)); err == nil {
			dst, err = drain(dst, r, size)
		}
	default:
		dst, err = drain(dst, brotli.NewReader(bytes.NewReader(src)), size)
	}
	if err == nil && len(dst) != size {
		err = errors.New("it is not as long as its header says")
	}
	if err != nil {
		return nil, fmt.Errorf("a page is damaged: %w", err)
	}
	return dst, nil
}

func drain(dst []byte, r io.Reader, size int) ([]byte, error) {
	buffer := bytes.NewBuffer(dst[:0])
	_, err := buffer.ReadFrom(io.LimitReader(r, int64(size)+1))
	return slices.Grow(buffer.Bytes(), padding), err
}

// decompressHadoop reads Hadoop's framing of LZ4, in which each block follows its decompressed and compressed
// lengths. It reports whether src had that form.
func decompressHadoop(dst, src []byte) bool {
	for c := (cursor{rest: src}); len(c.rest) >= 8; {
		lengths := c.take(8)
		n, err := lz4.UncompressBlock(c.take(uint64(binary.BigEndian.Uint32(lengths[4:]))), dst)
		if err != nil || c.overrun || uint32(n) != binary.BigEndian.Uint32(lengths) {
			return false
		}
		dst = dst[n:]
	}
	return len(dst) == 0
}
