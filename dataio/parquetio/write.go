package parquetio

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

const (
	batchValues = 1 << 12
	groupValues = 1 << 25 // of all columns together
	magic       = "PAR1"
)

// write has parquet-go write each column chunk as a file of its own, and joins those under one footer. A writer of
// the whole table would hold several buffers for every column at once, and takes at most 65,534 columns.
func write(w io.Writer, columns []column.Column) error {
	columns = slices.Clone(columns)
	width, rows, taken := 0, columns[0].Rows, map[string]bool{}
	for j := range columns {
		c := &columns[j]
		if taken[c.Name] {
			return fmt.Errorf("two columns are named %q, which Parquet does not allow; select the others", c.Name)
		}
		*c, taken[c.Name], width = representable(c), true, width+c.Width
	}
	meta := format.FileMetaData{NumRows: int64(rows), Schema: make([]format.SchemaElement, 1, 1+len(columns))}
	meta.Schema[0] = format.SchemaElement{Name: "table", NumChildren: thrift.New(int32(len(columns)))}
	out, chunks, at := bufio.NewWriter(w), chunkWriter{writers: map[string]*parquet.GenericWriter[any]{}}, int64(len(magic))
	_, _ = out.WriteString(magic) // out keeps its first error
	for start, step := 0, max(1, groupValues/width); start < rows; start += step {
		group := format.RowGroup{NumRows: int64(min(step, rows-start)), Columns: make([]format.ColumnChunk, len(columns))}
		for j := range columns {
			own, content, err := chunks.write(&columns[j], start, start+int(group.NumRows))
			if err == nil {
				_, err = out.Write(content)
			}
			if err != nil {
				return err
			}
			chunk, shift := own.RowGroups[0].Columns[0].MetaData, at-int64(len(magic))
			if chunk.DataPageOffset += shift; chunk.DictionaryPageOffset != 0 {
				chunk.DictionaryPageOffset += shift
			}
			own.Schema[1].Name, chunk.PathInSchema[0] = columns[j].Name, columns[j].Name
			group.Columns[j].MetaData, at = chunk, at+int64(len(content))
			if group.TotalByteSize += chunk.TotalUncompressedSize; start == 0 {
				meta.Version, meta.CreatedBy = own.Version, own.CreatedBy
				meta.Schema, meta.ColumnOrders = append(meta.Schema, own.Schema[1:]...), append(meta.ColumnOrders, own.ColumnOrders...)
			}
		}
		meta.RowGroups = append(meta.RowGroups, group)
	}
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &meta)
	_, _ = out.Write(append(le.AppendUint32(encoded, uint32(len(encoded))), magic...))
	return cmp.Or(err, out.Flush())
}

// chunkWriter writes files of one column and one row group.
type chunkWriter struct {
	writers map[string]*parquet.GenericWriter[any] // by their schema
	file    bytes.Buffer
	batch   []parquet.Value
}

// write returns the file's footer, and its column chunk, which lasts until the next call.
func (w *chunkWriter) write(c *column.Column, start, end int) (meta format.FileMetaData, content []byte, err error) {
	schema := parquet.NewSchema("table", parquet.Group{"column": nodeOf(c)})
	key := schema.String()
	writer := w.writers[key]
	if w.file.Reset(); writer == nil {
		writer = parquet.NewGenericWriter[any](&w.file, schema, parquet.Compression(&parquet.Snappy))
		w.writers[key] = writer
	}
	writer.Reset(&w.file)
	for row := start; row < end && err == nil; row++ {
		if w.batch = appendCell(w.batch, c, row); len(w.batch) >= batchValues || row == end-1 {
			_, err = writer.ColumnWriters()[0].WriteRowValues(w.batch)
			w.batch = w.batch[:0]
		}
	}
	if err = cmp.Or(err, writer.Close()); err != nil {
		return meta, nil, err
	}
	file := w.file.Bytes()[:w.file.Len()-len(magic)-4]
	if _, err = decodeThrift(file[len(file)-int(le.Uint32(w.file.Bytes()[len(file):])):], &meta); err != nil {
		return meta, nil, err
	}
	return meta, file[len(magic):][:meta.RowGroups[0].Columns[0].MetaData.TotalCompressedSize], nil
}
