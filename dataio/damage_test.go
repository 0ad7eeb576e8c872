package dataio_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/testing/expect"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

// survive reads content and uses every column, which must neither panic nor take much memory.
func survive(t *testing.T, dir string, content []byte, o options) (err error) {
	t.Helper()
	used := expect.Allocated(func() {
		var table *dataio.Table
		if table, err = readContent(t, dir, content, o); err != nil {
			return
		}
		if features := column.Of(table).Data(); len(features) == 1 && features[0].Sparse != nil && features[0].Rows*features[0].Width > 1<<12 {
			_, _ = table.MatrixWithSchema() // the other uses ask for its zeros
			return
		}
		for _, name := range table.Names()[:min(len(table.Names()), 30)] {
			if labels, err := table.Labels(name); err == nil {
				assert.Len(t, labels.Values, table.NumRows(), "the labels of column %q", name)
			}
			if chosen, err := table.Select(name, table.Names()[0]); err == nil {
				show(chosen, nil)
			}
			useWithSchema(t, table, name)
		}
	})
	assert.LessOrEqual(t, used, 24<<20+2000*uint64(len(content)), "bytes allocated for a file of %d; error %v", len(content), err)
	return err
}

// useWithSchema takes a column as a real table's, in each way that a hint allows.
func useWithSchema(t *testing.T, table *dataio.Table, name string) {
	t.Helper()
	one, err := table.Select(name)
	if err != nil {
		return
	}
	_, _ = column.ForTable(column.Of(one).All())
	for _, o := range []dataio.CellOptions{
		{}, {Categories: []string{name}, Missing: []string{"1"}}, {TimeFormats: map[string]string{name: "dmy"}},
		{Like: []data.Field{{Name: name, Kind: data.Boolean}}}, {Like: []data.Field{{Name: name, Kind: data.Category, Categories: []string{"1.0", "True"}}}},
	} {
		hinted, err := one.WithCells(o)
		if err != nil {
			continue
		}
		if m, err := hinted.MatrixWithSchema(); err == nil {
			rows, cols := m.Dims()
			assert.Equal(t, table.NumRows(), rows, "the rows of column %q", name)
			assert.NoError(t, matrix.SchemaOf(m).Check(cols))
			_, _ = dataio.NewTable(dataio.SchemaColumns(m))
		}
		if kept, err := hinted.DropMissing(); err == nil {
			_, _ = kept.Floats(name)
			_, _ = kept.Labels(name)
			_, _ = dataio.NewTable(dataio.TableColumns(kept))
		}
	}
}

func withFooter(t *testing.T, path string, change func(*format.FileMetaData)) []byte {
	t.Helper()
	content := fileBytes(t, path)
	start := len(content) - 8 - int(binary.LittleEndian.Uint32(content[len(content)-8:]))
	var meta format.FileMetaData
	require.NoError(t, thrift.Unmarshal(new(thrift.CompactProtocol), content[start:len(content)-8], &meta))
	change(&meta)
	return parquetOf(content[4:start], thriftOf(t, &meta))
}

func thriftOf(t *testing.T, metadata any) []byte {
	t.Helper()
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), metadata)
	require.NoError(t, err)
	return encoded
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
		"rows":          withFooter(t, sample, func(m *format.FileMetaData) { m.NumRows = 1 << 40 }),
		"chunk size":    withFooter(t, sample, func(m *format.FileMetaData) { m.RowGroups[0].Columns[0].MetaData.TotalCompressedSize = 1 << 30 }),
		"rows and values": withFooter(t, sample, func(m *format.FileMetaData) {
			m.NumRows, m.RowGroups[0].NumRows = 1e7, 1e7
			for j := range m.RowGroups[0].Columns {
				m.RowGroups[0].Columns[j].MetaData.NumValues = 1e7
			}
		}),
		"message length": []byte("\xff\xff\xff\xff\xf0\xff\xff\x7f"),
		"arrow footer":   []byte("ARROW1\x00\x00\xf0\xff\xff\x7fARROW1"),
		"gzipped array":  zipped(t, npy("<f8", "False", "(100000, 999)", nil)),
	} {
		t.Run(name, func(t *testing.T) { assert.ErrorContains(t, survive(t, t.TempDir(), content, options{}), "truncated") })
	}
}

func TestAPageThatAgreesWithAFalseFooterIsRefusedCheaply(t *testing.T) {
	const rows = 3e7
	for _, c := range []struct {
		codec format.CompressionCodec
		size  int32
	}{{format.Uncompressed, 8}, {format.Snappy, 8 * rows}, {format.Lz4Raw, 8 * rows}, {format.Zstd, 8 * rows}, {format.Gzip, 8 * rows}, {format.Brotli, 8 * rows}} {
		page := append(thriftOf(t, &format.PageHeader{
			UncompressedPageSize: c.size, CompressedPageSize: 8, DataPageHeader: thrift.New(format.DataPageHeader{NumValues: rows}),
		}), make([]byte, 8)...)
		chunk := format.ColumnMetaData{Type: format.Double, Codec: c.codec, NumValues: rows, DataPageOffset: 4, TotalCompressedSize: int64(len(page))}
		footer := thriftOf(t, &format.FileMetaData{
			Schema:    []format.SchemaElement{{NumChildren: thrift.New[int32](1)}, {Name: "x", Type: thrift.New(format.Double)}},
			RowGroups: []format.RowGroup{{NumRows: rows, Columns: []format.ColumnChunk{{MetaData: chunk}}}},
		})
		assert.ErrorContains(t, survive(t, t.TempDir(), parquetOf(page, footer), options{}), `column "x"`, "%v", c.codec)
	}
}

func TestAGzipBombCostsNoMemory(t *testing.T) {
	member := zipped(t, bytes.Repeat([]byte("1.5\n"), 1<<20))
	var err error
	used := expect.Allocated(func() { _, err = readContent(t, t.TempDir(), bytes.Repeat(member, 100), options{}) })
	assert.ErrorContains(t, err, "max-bytes")
	assert.LessOrEqual(t, used, uint64(32<<20), "bytes allocated")
	assert.Equal(t, 1<<20, parseTable(t, t.TempDir(), member).NumRows(), "rows of a file within the limit")
}

func TestMaxBytesHoldsInEveryFormat(t *testing.T) {
	for _, path := range testFiles(t, "tables/sample_*", "tables/flat_*") {
		_, err := dataio.Read(t.Context(), path, options{MaxBytes: 300})
		assert.ErrorContains(t, err, "max-bytes", path)
	}
}

func TestDamageAnywhereIsSurvived(t *testing.T) {
	dir, stride := t.TempDir(), 28
	if gputest.Long() {
		stride = 4
	}
	for _, name := range []string{"sample_delta.parquet", "sample_lz4.parquet", "sample_zstd.arrow", "sample_plain.arrows"} {
		whole := fileBytes(t, "testdata/tables/"+name)
		for at := 8; at+4 < len(whole); at += stride {
			damaged := slices.Clone(whole)
			copy(damaged[at:], "\xf0\xff\xff\x07")
			_ = survive(t, dir, damaged, options{})
			_, err := readContent(t, dir, whole[:at+1], options{})
			assert.Error(t, err, "the first %d bytes of %s were accepted", at+1, name)
		}
	}
}

func TestListsShorterThanTheSchemaNeedsAreSurvived(t *testing.T) {
	dir, whole := t.TempDir(), fileBytes(t, "testdata/tables/sample_views.arrow")
	for at := range len(whole) {
		if bytes.HasPrefix(whole[at:], []byte{1, 0, 0, 0}) { // perhaps the length of a one-element list, which becomes zero
			damaged := slices.Clone(whole)
			copy(damaged[at:], "\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00")
			_ = survive(t, dir, damaged, options{})
		}
	}
}

func fuzzFiles(f *testing.F, patterns ...string) {
	for _, path := range testFiles(f, patterns...) {
		f.Add(fileBytes(f, path))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte) { _ = survive(t, dir, content, options{MaxBytes: 1 << 20}) })
}

func FuzzReadParquet(f *testing.F) { fuzzFiles(f, "tables/*.parquet", "columnar/*.parquet") }
func FuzzReadArrow(f *testing.F) {
	fuzzFiles(f, "tables/*.arrow*", "tables/*.feather", "columnar/*.arrow*")
}

func FuzzReadCSV(f *testing.F) {
	for _, c := range csvCases {
		f.Add([]byte(c.text), byte(c.options.Delimiter), byte(c.options.Decimal), byte(c.options.SkipLines))
	}
	for _, c := range schemaCases {
		f.Add([]byte(c.text), byte(0), byte(0), byte(0))
	}
	f.Add(zipped(f, []byte("\xff\xfea\x00\n\x001\x00")), byte(0), byte(0), byte(0))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte, delimiter, decimal, skip byte) {
		o := options{Delimiter: rune(delimiter), Decimal: rune(decimal), SkipLines: int(skip % 4), MaxBytes: 1 << 20}
		o.Header = [...]*bool{nil, nil, new(true), new(false)}[skip>>6]
		_ = survive(t, dir, content, o)
	})
}
