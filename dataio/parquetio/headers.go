package parquetio

import (
	"cmp"
	"errors"
	"fmt"
	"unsafe"

	"github.com/parquet-go/parquet-go/format"

	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
)

// page is a page whose header has been checked against the file.
type page struct {
	kind             format.PageType
	at, stored, size int64 // where its body is, and its length before and after decompression
	checksum         uint32
	codec            format.CompressionCodec
	encoding         format.Encoding
	levels           [2]int64 // the bytes of repetition and definition levels that version 2 keeps uncompressed, before the values
	count            int      // of entries: values, nulls and empty lists
	first            int      // the index of its first entry in the column

	dictionary *page // of its row group, if it refers to that

	repetitions, definitions []byte // its levels once decoded, unless they are regular
}

// findPages returns the data pages of a leaf, and the number of its entries.
func (r *reader) findPages(leaf *node) (pages []*page, total int, err error) {
	for _, group := range r.RowGroups {
		c := &group.Columns[leaf.firstLeaf].Chunk
		at := c.DataPageOffset
		if c.DictionaryPageOffset > 0 && (c.DictionaryPageOffset < at || at == 0) {
			at = c.DictionaryPageOffset
		}
		if c.Type != leaf.Type.V || c.NumValues < group.NumRows || leaf.repetition == 0 && c.NumValues != group.NumRows {
			return nil, 0, codec.ErrTruncated
		}
		var dictionary *page
		for end, left := min(at+c.TotalCompressedSize, r.file.Size()), c.NumValues; left != 0; {
			p := &page{codec: c.Codec, first: total}
			if err := cmp.Or(r.readHeader(p, at, end), r.ctx.Err(), r.budget.Spend(1, int64(unsafe.Sizeof(*p)))); err != nil {
				return nil, 0, err
			}
			switch at = p.at + p.stored; p.kind {
			case format.DictionaryPage:
				dictionary = p
			case format.DataPage, format.DataPageV2:
				if p.isCoded() {
					p.dictionary = dictionary
				}
				pages, total, left = append(pages, p), total+p.count, left-int64(p.count)
			}
			if at > end || left < 0 || p.isCoded() && dictionary == nil || !p.fits(leaf) {
				return nil, 0, codec.ErrTruncated
			}
		}
	}
	return pages, total, nil
}

// readHeader tries longer reads until the header parses, since its length is not stored and statistics can make it long.
func (r *reader) readHeader(p *page, at, end int64) error {
	var h format.PageHeader
	for guess := int64(256); p.at == 0; guess *= 16 {
		encoded, err := codec.ReadAt(nil, r.file, at, min(guess, end-at))
		if err != nil {
			return err
		}
		if length, err := decodeThrift(encoded, &h); err == nil {
			p.at = at + int64(length)
		} else if !errors.Is(err, codec.ErrTruncated) || guess >= end-at {
			return err
		}
	}
	p.kind, p.stored, p.size, p.checksum = h.Type, int64(h.CompressedPageSize), int64(h.UncompressedPageSize), uint32(h.CRC)
	switch p.kind {
	case format.DictionaryPage:
		p.count = int(h.DictionaryPageHeader.V.NumValues)
	case format.DataPage:
		p.count, p.encoding = int(h.DataPageHeader.V.NumValues), h.DataPageHeader.V.Encoding
	case format.DataPageV2:
		v := &h.DataPageHeaderV2.V
		p.count, p.encoding = int(v.NumValues), v.Encoding
		p.levels = [2]int64{int64(uint32(v.RepetitionLevelsByteLength)), int64(uint32(v.DefinitionLevelsByteLength))}
		if v.IsCompressed.Valid && !v.IsCompressed.V {
			p.codec = format.Uncompressed
		}
	}
	if maxRatios[p.codec] == 0 {
		return fmt.Errorf("its codec, %v, cannot be read; save it with snappy or zstd", p.codec)
	}
	return nil
}

func (p *page) isCoded() bool {
	return p.encoding == format.RLEDictionary || p.encoding == format.PlainDictionary //nolint:staticcheck // old files use it
}

// fits reports whether the page's bytes can expand to the size that it claims, and those can hold its count.
func (p *page) fits(leaf *node) bool {
	mayBeNull := leaf.definition > 0 && p.kind != format.DictionaryPage
	return p.count >= 0 && p.levels[0]+p.levels[1] <= min(p.stored, p.size) && (mayBeNull || p.holds(leaf, int64(p.count), p.size)) &&
		(p.size <= maxRatios[p.codec]*p.stored || p.codec == format.Brotli && p.size <= 8<<20)
}

// holds reports whether size bytes are enough for n values in the page's encoding.
func (p *page) holds(leaf *node, n, size int64) bool {
	return p.encoding != format.Plain && p.encoding != format.ByteStreamSplit || n <= 8*size/leaf.bits()
}
