package parquetio

import (
	"cmp"
	"errors"
	"hash/crc32"
	"math/bits"
	"sync"
	"unsafe"

	"github.com/parquet-go/parquet-go/format"

	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
)

// page is a page whose header has been checked.
type page struct {
	at, stored, size int64 // where its body is, and its length before and after decompression
	checksum         uint32
	codec            format.CompressionCodec
	encoding         format.Encoding

	chunk int   // the row group
	first int64 // the index of its first value in the column
	count int

	// Version 2 keeps its levels uncompressed, before the values.
	version2                         bool
	repetitionBytes, definitionBytes int64
}

// scratch is the memory that one page needs.
type scratch struct {
	stored, body, plain      []byte
	repetitions, definitions []byte
	indices                  []int32
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// findPages returns the dictionary page of each row group, or nil, and the data pages with their number of values.
func (r *reader) findPages(f *field) (dictionaries []*page, pages []page, total int64, err error) {
	dictionaries = make([]*page, len(r.meta.RowGroups))
	var buffer []byte
	for i := range r.meta.RowGroups {
		group := &r.meta.RowGroups[i]
		meta := &group.Columns[f.chunk].MetaData
		at := meta.DataPageOffset
		if meta.DictionaryPageOffset > 0 && (meta.DictionaryPageOffset < at || at == 0) {
			at = meta.DictionaryPageOffset
		}
		if meta.Type != f.leaf.Type.V || meta.NumValues < group.NumRows || f.lists == 0 && meta.NumValues != group.NumRows {
			return nil, nil, 0, codec.ErrTruncated
		}
		end, left := min(at+meta.TotalCompressedSize, r.file.Size()), meta.NumValues
		for left > 0 {
			var header format.PageHeader
			if at, err = r.readHeader(&header, at, end, &buffer); err != nil {
				return nil, nil, 0, err
			}
			p, err := newPage(&header, meta.Codec, at, end)
			if err = cmp.Or(err, r.ctx.Err(), r.budget.Spend(1, int64(unsafe.Sizeof(p)))); err != nil {
				return nil, nil, 0, err
			}
			switch at += p.stored; header.Type {
			case format.DictionaryPage:
				dictionaries[i] = new(p)
			case format.DataPage, format.DataPageV2:
				p.chunk, p.first = i, total
				pages, total, left = append(pages, p), total+int64(p.count), left-int64(p.count)
			}
		}
		if left < 0 {
			return nil, nil, 0, codec.ErrTruncated
		}
	}
	return dictionaries, pages, total, nil
}

// readHeader returns where the header ends. Its length is not stored, and statistics can make it long, so longer
// reads are tried until it parses.
func (r *reader) readHeader(header *format.PageHeader, at, end int64, buffer *[]byte) (_ int64, err error) {
	for guess := int64(256); ; guess *= 16 {
		if *buffer, err = codec.ReadAt(*buffer, r.file, at, min(guess, end-at)); err != nil {
			return 0, err
		}
		if length, err := decodeThrift(*buffer, header); !errors.Is(err, codec.ErrTruncated) || guess >= end-at {
			return at + int64(length), err
		}
	}
}

func newPage(h *format.PageHeader, compression format.CompressionCodec, at, end int64) (page, error) {
	p := page{at: at, stored: int64(h.CompressedPageSize), size: int64(h.UncompressedPageSize), checksum: uint32(h.CRC), codec: compression}
	switch h.Type {
	case format.DictionaryPage:
		p.count = int(h.DictionaryPageHeader.V.NumValues)
	case format.DataPage:
		v := &h.DataPageHeader.V
		p.count, p.encoding = int(v.NumValues), v.Encoding
	case format.DataPageV2:
		v := &h.DataPageHeaderV2.V
		p.count, p.encoding, p.version2 = int(v.NumValues), v.Encoding, true
		p.repetitionBytes, p.definitionBytes = int64(v.RepetitionLevelsByteLength), int64(v.DefinitionLevelsByteLength)
		if v.IsCompressed.Valid && !v.IsCompressed.V {
			p.codec = format.Uncompressed
		}
	}
	if min(p.repetitionBytes, p.definitionBytes, int64(p.count)) < 0 || p.stored > end-at || p.repetitionBytes+p.definitionBytes > min(p.stored, p.size) {
		return p, codec.ErrTruncated
	}
	return p, checkRatio(p.codec, p.stored, p.size)
}

// load returns the page's uncompressed levels, if it is of version 2, and the rest of it.
func (r *reader) load(p *page, s *scratch) (levels, body []byte, err error) {
	if s.stored, err = codec.ReadAt(s.stored, r.file, p.at, p.stored); err != nil {
		return nil, nil, err
	}
	if p.checksum != 0 && p.checksum != crc32.ChecksumIEEE(s.stored) {
		return nil, nil, errors.New("a page is damaged: its checksum does not match")
	}
	split := p.repetitionBytes + p.definitionBytes
	if levels, body = s.stored[:split], s.stored[split:]; p.codec == format.Uncompressed || p.size == split {
		return levels, body, nil
	}
	if err := r.budget.Allows(p.size, 1); err != nil {
		return nil, nil, err
	}
	s.body, err = decompress(s.body, body, p.codec, int(p.size-split))
	return levels, s.body, err
}

// open decodes a data page's levels into s, and returns its encoded values.
func (r *reader) open(p *page, f *field, s *scratch) ([]byte, error) {
	levels, body, err := r.load(p, s)
	if err = cmp.Or(err, r.budget.Allows(int64(p.count), 2)); err != nil {
		return nil, err
	}
	repetitions, definitions, rest := levels[:p.repetitionBytes], levels[p.repetitionBytes:], cursor{rest: body}
	if !p.version2 && f.lists > 0 {
		repetitions = rest.prefixed()
	}
	if !p.version2 && f.defined > 0 {
		definitions = rest.prefixed()
	}
	if f.lists > 0 {
		s.repetitions, err = decodeLevels(s.repetitions, repetitions, 1, p.count)
	}
	if f.defined > 0 && err == nil {
		s.definitions, err = decodeLevels(s.definitions, definitions, bits.Len8(f.defined), p.count)
	}
	return rest.rest, err
}

func readDictionary[T any](r *reader, p *page, decode decoder[T]) ([]T, error) {
	if p == nil {
		return nil, nil
	}
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	_, body, err := r.load(p, s)
	if err == nil && p.count > 8*len(body) {
		err = codec.ErrTruncated
	}
	if err = cmp.Or(err, r.budget.Spend(int64(p.count), int64(unsafe.Sizeof(*new(T))))); err != nil {
		return nil, err
	}
	entries := make([]T, p.count)
	return entries, decode(entries, format.Plain, body, s)
}
