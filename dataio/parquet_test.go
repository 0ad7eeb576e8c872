package dataio_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/testing/expect"
)

// ramp returns a float32 matrix of 0, 1, 2 and so on.
func ramp(t *testing.T, rows, cols int) *data.Matrix {
	values := make([]float32, rows*cols)
	for i := range values {
		values[i] = float32(i)
	}
	x, err := data.FromSlice(rows, cols, values)
	require.NoError(t, err)
	return x
}

// onePage returns a file of one required column, whose PLAIN values take size bytes before compression.
func onePage(t *testing.T, leaf format.SchemaElement, rows int32, c format.CompressionCodec, size int, body []byte) []byte {
	return oneEncodedPage(t, leaf, format.DataPageHeader{NumValues: rows}, c, size, body)
}

func oneEncodedPage(t *testing.T, leaf format.SchemaElement, header format.DataPageHeader, c format.CompressionCodec, size int, body []byte) []byte {
	rows := header.NumValues
	page := append(thriftOf(t, &format.PageHeader{
		UncompressedPageSize: int32(size), CompressedPageSize: int32(len(body)), DataPageHeader: thrift.New(header),
	}), body...)
	chunk := format.ColumnMetaData{Type: leaf.Type.V, Codec: c, NumValues: int64(rows), DataPageOffset: 4, TotalCompressedSize: int64(len(page))}
	return parquetOf(page, thriftOf(t, &format.FileMetaData{
		Schema:           []format.SchemaElement{{NumChildren: thrift.New[int32](1)}, leaf},
		RowGroups:        []format.RowGroup{{NumRows: int64(rows), Columns: []format.ColumnChunk{{MetaData: chunk}}}},
		KeyValueMetadata: []format.KeyValue{{Key: "key", Value: "value"}},
	}))
}

// pyarrow writes none of these forms.
func TestWhatOtherWritersWrite(t *testing.T) {
	decimal := format.SchemaElement{Name: "x", Type: thrift.New(format.ByteArray), ConvertedType: thrift.New(deprecated.Decimal), Scale: thrift.New[int32](2)}
	plain := []byte("\x01\x00\x00\x00\xff\x02\x00\x00\x00\x01\x00")
	block, err := parquet.Lz4Raw.Encode(nil, plain)
	require.NoError(t, err)
	framed := append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(len(plain))), uint32(len(block))), block...)

	file := onePage(t, decimal, 2, format.Uncompressed, len(plain), plain)
	footer := len(file) - 8 - int(binary.LittleEndian.Uint32(file[len(file)-8:]))
	require.Contains(t, string(file), "key\x18\x05value")
	for name, content := range map[string][]byte{
		"a decimal as BYTE_ARRAY": file,
		"a key with no value":     parquetOf(file[4:footer], bytes.Replace(file[footer:len(file)-8], []byte("\x18\x05value"), nil, 1)),
		"Hadoop's LZ4":            onePage(t, decimal, 2, format.Lz4, len(plain), framed),
		"LZ4 with no framing":     onePage(t, decimal, 2, format.Lz4, len(plain), block),
	} {
		assert.Equal(t, "[x] [-0.01 2.56]", show(readContent(t, t.TempDir(), content, options{})), name)
	}
}

// A writer that subtracts 32-bit integers in 64 bits can need 33 for their deltas.
func TestDeltasWiderThanTheirIntegersAreNamed(t *testing.T) {
	body, err := parquet.DeltaBinaryPacked.EncodeInt64(nil, []int64{-1 << 31, 1<<31 - 1, -1 << 31})
	require.NoError(t, err)
	read := func(kind format.Type) string {
		header := format.DataPageHeader{NumValues: 3, Encoding: format.DeltaBinaryPacked}
		file := oneEncodedPage(t, format.SchemaElement{Name: "x", Type: thrift.New(kind)}, header, format.Uncompressed, len(body), body)
		return show(readContent(t, t.TempDir(), file, options{}))
	}
	assert.Equal(t, "[x] [-2.147483648e+09 2.147483647e+09 -2.147483648e+09]", read(format.Int64))
	assert.Contains(t, read(format.Int32), "deltas wider than its 32-bit integers")
}

// allTrue returns a file of constant booleans, with padding bytes that nothing refers to.
func allTrue(t *testing.T, rows int64, cols, padding int) []byte {
	run := append(binary.AppendUvarint(nil, uint64(rows)<<1), 1)
	body := append(binary.LittleEndian.AppendUint32(nil, uint32(len(run))), run...)
	page := append(thriftOf(t, &format.PageHeader{
		UncompressedPageSize: int32(len(body)), CompressedPageSize: int32(len(body)),
		DataPageHeader: thrift.New(format.DataPageHeader{NumValues: int32(rows), Encoding: format.RLE}),
	}), body...)
	meta := format.FileMetaData{Schema: []format.SchemaElement{{NumChildren: thrift.New(int32(cols))}}, RowGroups: []format.RowGroup{{NumRows: rows}}}
	for j := range cols {
		chunk := format.ColumnMetaData{NumValues: rows, DataPageOffset: int64(4 + j*len(page)), TotalCompressedSize: int64(len(page))}
		meta.Schema = append(meta.Schema, format.SchemaElement{Name: strconv.Itoa(j), Type: thrift.New(format.Boolean)})
		meta.RowGroups[0].Columns = append(meta.RowGroups[0].Columns, format.ColumnChunk{MetaData: chunk})
	}
	return parquetOf(append(bytes.Repeat(page, cols), make([]byte, padding)...), thriftOf(t, &meta))
}

func TestASmallFileCannotTakeGigabytes(t *testing.T) {
	for _, padding := range []int{0, 20 << 10, 1 << 20} {
		var err error
		content := allTrue(t, 140e6, 1, padding) // just over 1 GiB as float64
		used := expect.Allocated(func() { _, err = readContent(t, t.TempDir(), content, options{}) })
		assert.ErrorContains(t, err, "max-bytes", "a file of %d bytes", len(content))
		assert.Less(t, used, uint64(8<<20), "bytes allocated")
	}
}

func TestListsAndStringsCountAgainstTheLimit(t *testing.T) {
	type lists struct {
		X []float32 `parquet:"x,list"`
	}
	type texts struct {
		X string `parquet:"x,dict"`
	}
	const rows = 100_000
	var empty, same bytes.Buffer
	require.NoError(t, parquet.Write(&empty, make([]lists, rows)))
	require.NoError(t, parquet.Write(&same, make([]texts, rows)))
	for name, file := range map[string][]byte{"lists": empty.Bytes(), "strings": same.Bytes()} {
		_, err := readContent(t, t.TempDir(), file, options{MaxBytes: 10 * rows})
		assert.ErrorContains(t, err, "max-bytes", name)
		_, err = readContent(t, t.TempDir(), file, options{MaxBytes: 30 * rows})
		assert.NoError(t, err, name)
	}
}

func TestAVeryCompressibleFileIsRead(t *testing.T) {
	const rows = 1 << 20 // as in pyarrow's row groups; 36 columns are 288 MiB as float64
	ones, err := parseTable(t, t.TempDir(), allTrue(t, rows, 36, 0)).Floats("35")
	require.NoError(t, err)
	assert.Equal(t, []float64{rows, 1, 1}, []float64{float64(len(ones)), slices.Min(ones), slices.Max(ones)})
}

func TestAWideResultTakesLittleMemory(t *testing.T) {
	x, names := ramp(t, 20, 5000), make([]string, 5000)
	for j := range names {
		names[j] = fmt.Sprint("x", j)
	}
	table, path := newTable(t, dataio.MatrixColumns(names, x)), filepath.Join(t.TempDir(), "x.parquet")
	used := expect.Allocated(func() { require.NoError(t, dataio.Write(t.Context(), path, table)) })
	assert.Less(t, used, uint64(32<<20), "bytes allocated in all, most of them for a moment")
	again := readTable(t, path)
	assert.Equal(t, names, again.Names())
	assert.True(t, mat.Equal(x, matrixOf(t, again)), "the numbers did not come back")
}

// parquet-go's row writer, with tiny pages and groups, puts nulls and the ends of lists at every kind of boundary.
func TestListsAndNullsAcrossPages(t *testing.T) {
	dir := t.TempDir()
	schema := parquet.NewSchema("table", parquet.Group{"v": parquet.Optional(parquet.List(parquet.Optional(parquet.Leaf(parquet.DoubleType))))})
	rapid.Check(t, func(r *rapid.T) {
		var file bytes.Buffer
		writer := parquet.NewWriter(&file, schema, parquet.PageBufferSize(rapid.IntRange(8, 100).Draw(r, "page")),
			parquet.MaxRowsPerRowGroup(rapid.Int64Range(1, 20).Draw(r, "group")), parquet.DataPageVersion(rapid.IntRange(1, 2).Draw(r, "version")))
		var want []string
		// Mostly lists of two numbers; -1 is a null list, and 4 a list of a null and a number.
		for i, length := range rapid.SliceOfN(rapid.SampledFrom([]int{2, 2, 2, 2, 2, 2, -1, 0, 1, 3, 4}), 1, 30).Draw(r, "lengths") {
			row, cells := parquet.Row{}, []string{}
			for k := range length {
				row, cells = append(row, parquet.DoubleValue(float64(i+k)).Level(min(k, 1), 3, 0)), append(cells, strconv.Itoa(i+k))
			}
			if length == 4 {
				row, cells = parquet.Row{parquet.NullValue().Level(0, 2, 0), row[1]}, []string{"null", cells[1]}
			} else if length <= 0 {
				row = parquet.Row{parquet.NullValue().Level(0, 1+length, 0)}
			}
			if want = append(want, "["+strings.Join(cells, ",")+"]"); length < 0 {
				want[i] = "∅"
			}
			_, err := writer.WriteRows([]parquet.Row{row})
			require.NoError(r, err)
		}
		require.NoError(r, writer.Close())
		assert.Equal(r, strings.Join(want, "|"), exactCells(t, parseTable(r, dir, file.Bytes()), "v"))
	})
}

func TestAMiscountOfNullsIsIgnored(t *testing.T) {
	want := strings.Repeat(`|[{"y":1},null]|∅|[]`, 300)[1:]
	assert.Equal(t, want, exactCells(t, readTable(t, "testdata/columnar/miscounted.parquet"), "v"))
}

func TestColumnsOfOneTypeWithAndWithoutNulls(t *testing.T) {
	table := readTable(t, "testdata/columnar/hive")
	both := append(columnNamed(t, table, "year"), columnNamed(t, table, "year")[0], columnNamed(t, table, "year")[0])
	both[0].Name, both[2].Name = "before", "after"
	both[0].Nulls, both[2].Nulls = nil, nil
	path := filepath.Join(t.TempDir(), "x.parquet")
	require.NoError(t, dataio.Write(t.Context(), path, column.Wrap[dataio.Table](column.NewSet(both, false))))
	table = readTable(t, path)
	assert.Equal(t, "9|10|∅", exactCells(t, table, "year"))
	assert.Equal(t, "9|10|0", exactCells(t, table, "after"))
}
