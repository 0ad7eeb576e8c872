package parquetio

import (
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

// ordered keeps columns in their order, where a Group sorts them by name.
type ordered struct {
	parquet.Group
	fields []parquet.Field
}

func (o ordered) Fields() []parquet.Field { return o.fields }

const (
	batchValues = 1 << 16
	groupValues = 1 << 25 // the writer holds a row group in memory
)

func write(w io.Writer, columns []column.Column) error {
	schema, texts, width := ordered{Group: parquet.Group{}}, make([][]string, len(columns)), 0
	for j := range columns {
		c := &columns[j]
		if schema.Group[c.Name] != nil {
			return fmt.Errorf("two columns are named %q, which Parquet does not allow; select the others", c.Name)
		}
		texts[j], _ = c.Strings()
		schema.Group[c.Name] = nodeOf(c)
		schema.fields = append(schema.fields, parquet.Group{c.Name: nodeOf(c)}.Fields()...)
		width += c.Width
	}
	writer := parquet.NewWriter(w, parquet.NewSchema("table", schema), parquet.Compression(&parquet.Snappy),
		parquet.MaxRowsPerRowGroup(int64(max(1, groupValues/width))))
	batch := make([]parquet.Row, max(1, batchValues/width))
	for start := 0; start < columns[0].Rows; start += len(batch) {
		batch = batch[:min(len(batch), columns[0].Rows-start)]
		for i := range batch {
			batch[i] = batch[i][:0]
			for j := range columns {
				batch[i] = appendCell(batch[i], &columns[j], texts[j], start+i, j)
			}
		}
		if _, err := writer.WriteRows(batch); err != nil {
			return err
		}
	}
	return writer.Close()
}

func nodeOf(c *column.Column) parquet.Node {
	node := parquet.Int(64)
	switch {
	case c.Kind == column.Text:
		node = parquet.Encoded(parquet.String(), &parquet.RLEDictionary)
	case c.Float32s != nil:
		node = parquet.Leaf(parquet.FloatType)
	case c.Float64s != nil:
		node = parquet.Leaf(parquet.DoubleType)
	}
	if c.Kind == column.Vector {
		return parquet.List(node)
	}
	return node
}

func appendCell(dst parquet.Row, c *column.Column, texts []string, row, j int) parquet.Row {
	definition := 0
	if c.Kind == column.Vector {
		definition = 1
	}
	for k := range c.Width {
		var v parquet.Value
		switch i := row*c.Width + k; {
		case texts != nil:
			v = parquet.ByteArrayValue([]byte(texts[i]))
		case c.Float32s != nil:
			v = parquet.FloatValue(c.Float32s[i])
		case c.Float64s != nil:
			v = parquet.DoubleValue(c.Float64s[i])
		default:
			v = parquet.Int64Value(c.Ints[i])
		}
		dst = append(dst, v.Level(min(k, 1), definition, j))
	}
	return dst
}
