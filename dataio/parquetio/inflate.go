package parquetio

import (
	"bytes"
	"encoding/binary"
	"io"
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

var zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true)) // only a bad option fails
	return decoder
})

// inflate decompresses src, and reports whether it filled dst exactly. parquet-go's own codecs grow their output without
// limit, its LZ4 does so on any damage until memory runs out, and it lacks the LZ4 that Hadoop and Spark write.
func inflate(dst, src []byte, c format.CompressionCodec) bool {
	switch c {
	case format.Uncompressed:
		return copy(dst, src) == len(dst)
	case format.Snappy:
		if size, _ := s2.DecodedLen(src); size != len(dst) {
			return false
		}
		_, err := s2.Decode(dst, src)
		return err == nil
	case format.Zstd:
		out, err := zstdDecoder().DecodeAll(src, dst[:0:len(dst)])
		return err == nil && len(out) == len(dst)
	case format.Gzip:
		r, err := gzip.NewReader(bytes.NewReader(src))
		return err == nil && drain(dst, r)
	case format.Brotli:
		return drain(dst, brotli.NewReader(bytes.NewReader(src)))
	default:
		if c == format.Lz4 && inflateHadoop(dst, src) {
			return true
		}
		n, err := lz4.UncompressBlock(src, dst)
		return err == nil && n == len(dst)
	}
}

func drain(dst []byte, r io.Reader) bool {
	_, err := io.ReadFull(r, dst)
	_, end := io.CopyN(io.Discard, r, 1) // which also verifies a checksum
	return err == nil && end == io.EOF   //nolint:errorlint // CopyN returns it as it is
}

// inflateHadoop reads Hadoop's framing of LZ4, in which each block follows its decompressed and compressed lengths.
func inflateHadoop(dst, src []byte) bool {
	for c := (cursor{rest: src}); len(c.rest) >= 8; {
		lengths := c.take(8)
		n, err := lz4.UncompressBlock(c.take(uint64(binary.BigEndian.Uint32(lengths[4:]))), dst)
		if err != nil || c.failed || uint32(n) != binary.BigEndian.Uint32(lengths) {
			return false
		}
		dst = dst[n:]
	}
	return len(dst) == 0
}
