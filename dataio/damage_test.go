package dataio_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/gpuaccel/gpuaccel/dataio"
)

// survive reads content and uses every column, which must neither panic nor take much memory.
func survive(t *testing.T, dir string, content []byte, o options) (err error) {
	t.Helper()
	used := allocated(func() {
		var table *dataio.Table
		if table, err = readContent(dir, content, o); err != nil {
			return
		}
		for _, name := range table.Names()[:min(len(table.Names()), 30)] {
			if labels, err := table.Labels(name); err == nil && len(labels.Values) != table.NumRows() {
				t.Errorf("%d labels for %d rows", len(labels.Values), table.NumRows())
			}
			if chosen, err := table.Select(name, table.Names()[0]); err == nil {
				show(chosen, nil)
			}
		}
	})
	if used > 24<<20+2000*uint64(len(content)) {
		t.Errorf("%d bytes took %d; error %v", len(content), used, err)
	}
	return err
}

func withFooter(path string, change func(*format.FileMetaData)) []byte {
	content := must(os.ReadFile(path))
	start := len(content) - 8 - int(binary.LittleEndian.Uint32(content[len(content)-8:]))
	var meta format.FileMetaData
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), content[start:len(content)-8], &meta); err != nil {
		panic(err)
	}
	change(&meta)
	return parquetOf(content[4:start], must(thrift.Marshal(new(thrift.CompactProtocol), &meta)))
}

func parquetOf(body, footer []byte) []byte {
	return slices.Concat([]byte("PAR1"), body, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte("PAR1"))
}

func TestFalseClaimsAreRefusedCheaply(t *testing.T) {
	const sample = "testdata/tables/sample_none.parquet"
	for name, content := range map[string][]byte{
		"footer length": []byte("PAR1\x00\x00\x00\x00\xff\xff\xff\x7fPAR1"),
		"list length":   parquetOf(nil, []byte("\x15\x02\x19\xfc\xff\xff\xff\x7f\x00")),
		"nesting":       parquetOf(nil, bytes.Repeat([]byte{0x1c}, 1000)),
		"rows":          withFooter(sample, func(m *format.FileMetaData) { m.NumRows = 1 << 40 }),
		"chunk size":    withFooter(sample, func(m *format.FileMetaData) { m.RowGroups[0].Columns[0].MetaData.TotalCompressedSize = 1 << 30 }),
		"rows and values": withFooter(sample, func(m *format.FileMetaData) {
			m.NumRows, m.RowGroups[0].NumRows = 1e7, 1e7
			for j := range m.RowGroups[0].Columns {
				m.RowGroups[0].Columns[j].MetaData.NumValues = 1e7
			}
		}),
		"message length": []byte("\xff\xff\xff\xff\xf0\xff\xff\x7f"),
		"arrow footer":   []byte("ARROW1\x00\x00\xf0\xff\xff\x7fARROW1"),
		"gzipped array":  zipped(npy("<f8", "False", "(100000, 999)", nil)),
	} {
		if err := survive(t, t.TempDir(), content, options{}); err == nil || !strings.Contains(err.Error(), "truncated") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAPageThatAgreesWithAFalseFooterIsRefusedCheaply(t *testing.T) {
	const rows = 3e7
	for _, c := range []struct {
		codec format.CompressionCodec
		size  int32
	}{{format.Uncompressed, 8}, {format.Snappy, 8 * rows}, {format.Lz4Raw, 8 * rows}, {format.Zstd, 8 * rows}, {format.Gzip, 8 * rows}, {format.Brotli, 8 * rows}} {
		page := append(must(thrift.Marshal(new(thrift.CompactProtocol), &format.PageHeader{
			UncompressedPageSize: c.size, CompressedPageSize: 8, DataPageHeader: thrift.New(format.DataPageHeader{NumValues: rows}),
		})), make([]byte, 8)...)
		chunk := format.ColumnMetaData{Type: format.Double, Codec: c.codec, NumValues: rows, DataPageOffset: 4, TotalCompressedSize: int64(len(page))}
		footer := must(thrift.Marshal(new(thrift.CompactProtocol), &format.FileMetaData{
			Schema:    []format.SchemaElement{{NumChildren: thrift.New[int32](1)}, {Name: "x", Type: thrift.New(format.Double)}},
			RowGroups: []format.RowGroup{{NumRows: rows, Columns: []format.ColumnChunk{{MetaData: chunk}}}},
		}))
		if err := survive(t, t.TempDir(), parquetOf(page, footer), options{}); err == nil || !strings.Contains(err.Error(), `column "x"`) {
			t.Errorf("%v: got %v", c.codec, err)
		}
	}
}

func TestAGzipBombCostsNoMemory(t *testing.T) {
	member := zipped(bytes.Repeat([]byte("1.5\n"), 1<<20))
	var err error
	used := allocated(func() { _, err = readContent(t.TempDir(), bytes.Repeat(member, 100), options{}) })
	if err == nil || !strings.Contains(err.Error(), "max-bytes") || used > 32<<20 {
		t.Errorf("took %d bytes, and got %v", used, err)
	}
	if table, err := readContent(t.TempDir(), member, options{}); err != nil || table.NumRows() != 1<<20 {
		t.Errorf("within the limit: got %d rows and %v", table.NumRows(), err)
	}
}

func TestMaxBytesHoldsInEveryFormat(t *testing.T) {
	for _, path := range slices.Concat(tableFiles("sample_*"), tableFiles("flat_*")) {
		if _, err := dataio.Read(t.Context(), path, options{MaxBytes: 300}); err == nil || !strings.Contains(err.Error(), "max-bytes") {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestDamageAnywhereIsSurvived(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"sample_delta.parquet", "sample_lz4.parquet", "sample_zstd.arrow", "sample_plain.arrows"} {
		whole := must(os.ReadFile("testdata/tables/" + name))
		for at := 8; at+4 < len(whole); at += 4 {
			damaged := slices.Clone(whole)
			copy(damaged[at:], "\xf0\xff\xff\x07")
			_ = survive(t, dir, damaged, options{})
			if _, err := readContent(dir, whole[:at+1], options{}); err == nil {
				t.Errorf("the first %d bytes of %s were accepted", at+1, name)
			}
		}
	}
}

func TestListsShorterThanTheSchemaNeedsAreSurvived(t *testing.T) {
	dir, whole := t.TempDir(), must(os.ReadFile("testdata/tables/sample_views.arrow"))
	for at := range len(whole) {
		if bytes.HasPrefix(whole[at:], []byte{1, 0, 0, 0}) { // perhaps a list of one count, which is emptied
			damaged := slices.Clone(whole)
			copy(damaged[at:], "\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00")
			_ = survive(t, dir, damaged, options{})
		}
	}
}

func fuzzFiles(f *testing.F, patterns ...string) {
	for _, pattern := range patterns {
		for _, path := range tableFiles(pattern) {
			f.Add(must(os.ReadFile(path)))
		}
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte) { _ = survive(t, dir, content, options{MaxBytes: 1 << 20}) })
}

func FuzzReadParquet(f *testing.F) { fuzzFiles(f, "*.parquet") }
func FuzzReadArrow(f *testing.F)   { fuzzFiles(f, "*.arrow*", "*.feather") }

func FuzzReadCSV(f *testing.F) {
	for _, c := range csvCases {
		f.Add([]byte(c.text), byte(c.options.Delimiter), byte(c.options.Decimal), byte(c.options.SkipLines))
	}
	f.Add(zipped([]byte("\xff\xfea\x00\n\x001\x00")), byte(0), byte(0), byte(0))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte, delimiter, decimal, skip byte) {
		o := options{Delimiter: rune(delimiter), Decimal: rune(decimal), SkipLines: int(skip % 4), MaxBytes: 1 << 20}
		o.Header = [...]*bool{nil, nil, new(true), new(false)}[skip>>6]
		_ = survive(t, dir, content, o)
	})
}
