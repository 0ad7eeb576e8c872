package arrowio

import (
	"cmp"
	"errors"
	"io"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

func writeStream(w io.Writer, columns []column.Column) error {
	record := newRecord(columns)
	defer record.Release()
	writer := ipc.NewWriter(w, ipc.WithSchema(record.Schema()))
	return cmp.Or(writeBatches(record, columns, writer.Write), writer.Close())
}

func writeFile(w io.Writer, columns []column.Column) error {
	record := newRecord(columns)
	defer record.Release()
	writer, err := ipc.NewFileWriter(&positioned{Writer: w}, ipc.WithSchema(record.Schema()))
	if err != nil {
		return err
	}
	return cmp.Or(writeBatches(record, columns, writer.Write), writer.Close())
}

// batchElements keeps a batch well inside the 32-bit lengths that other readers expect.
const batchElements = 1 << 24

func writeBatches(record arrow.Record, columns []column.Column, write func(arrow.Record) error) error {
	width := 0
	for i := range columns {
		width += columns[i].Width
	}
	step := int64(max(1, batchElements/width))
	for start := int64(0); start < record.NumRows(); start += step {
		batch := record.NewSlice(start, min(start+step, record.NumRows()))
		err := write(batch)
		if batch.Release(); err != nil {
			return err
		}
	}
	return nil
}

// positioned lets the file writer, which seeks only to learn where it is, write to a pipe.
type positioned struct {
	io.Writer
	at int64
}

func (p *positioned) Write(b []byte) (int, error) {
	n, err := p.Writer.Write(b)
	p.at += int64(n)
	return n, err
}

func (p *positioned) Seek(offset int64, whence int) (int64, error) {
	if offset != 0 || whence != io.SeekCurrent {
		return 0, errors.ErrUnsupported
	}
	return p.at, nil
}
