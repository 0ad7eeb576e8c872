package arrowio

import (
	"context"
	"errors"
	"io"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/arrio"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

func readFile(ctx context.Context, file *io.SectionReader, budget *codec.Budget) (_ []column.Column, err error) {
	defer codec.Recover(&err)
	mem := allocator{most: budget.Left()}
	if err := (&guard{file: file, budget: budget}).checkFile(); err != nil {
		return nil, err
	}
	reader, err := ipc.NewFileReader(file, ipc.WithAllocator(mem))
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return readRecords(ctx, reader, reader.Schema())
}

func readStream(ctx context.Context, file *io.SectionReader, budget *codec.Budget) (_ []column.Column, err error) {
	defer codec.Recover(&err)
	mem := allocator{most: budget.Left()}
	if err := (&guard{file: file, budget: budget}).checkStream(); err != nil {
		return nil, err
	}
	reader, err := ipc.NewReader(file, ipc.WithAllocator(mem))
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	return readRecords(ctx, reader, reader.Schema())
}

func readRecords(ctx context.Context, reader arrio.Reader, schema *arrow.Schema) ([]column.Column, error) {
	parts := make([][]column.Column, schema.NumFields())
	for ctx.Err() == nil {
		record, err := reader.Read()
		if err == io.EOF { //nolint:errorlint // a wrapped one is a buffer that ended early
			break
		}
		if err != nil {
			return nil, errors.New("the file is damaged: " + err.Error())
		}
		if record.NumRows() <= 0 {
			continue
		}
		columns, err := columnsOf(record)
		if err != nil {
			return nil, err
		}
		for j := range columns {
			parts[j] = append(parts[j], columns[j])
		}
	}
	if ctx.Err() != nil || len(parts) == 0 || parts[0] == nil {
		return nil, ctx.Err()
	}
	columns := make([]column.Column, len(parts))
	for j := range parts {
		if columns[j] = parts[j][0]; len(parts[j]) > 1 {
			columns[j] = column.Join(parts[j])
		}
		parts[j] = nil
	}
	markIndex(columns, schema)
	return columns, nil
}

// allocator refuses any buffer of more than most bytes. It leaves freeing to the garbage collector, so that columns
// outlive their records.
type allocator struct{ most int64 }

func (a allocator) Allocate(size int) []byte {
	if int64(size) > a.most {
		panic("an array claims more than the file can hold")
	}
	return memory.NewGoAllocator().Allocate(size)
}

func (a allocator) Reallocate(size int, b []byte) []byte {
	if size <= cap(b) {
		return b[:size]
	}
	grown := a.Allocate(size)
	copy(grown, b)
	return grown
}

func (allocator) Free([]byte) {}
