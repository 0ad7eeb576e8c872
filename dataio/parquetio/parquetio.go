// Package parquetio lets [dataio.Read] and [dataio.Write] handle Parquet. It is imported for that effect:
//
//	import _ "github.com/gpuaccel/gpuaccel/dataio/parquetio"
//
// parquet-go supplies the metadata, the encodings and the writer. The loop over pages is written here, so
// that each claimed size is checked first, and pages are decoded in parallel straight into the result.
package parquetio

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/parquet-go/parquet-go/format"

	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

func init() { codec.Linked[string(dataio.Parquet)] = codec.Codec{Read: read, Write: write} }

// reader is one file.
type reader struct {
	ctx    context.Context
	file   *io.SectionReader
	budget *codec.Budget
	meta   format.FileMetaData
}

func read(ctx context.Context, file *io.SectionReader, budget *codec.Budget) (_ []column.Column, err error) {
	defer codec.Recover(&err)
	r := &reader{ctx: ctx, file: file, budget: budget}
	if err := r.readFooter(); err != nil {
		return nil, err
	}
	fields, leaves, err := parseSchema(r.meta.Schema)
	if err == nil {
		err = r.checkGroups(leaves)
	}
	if err != nil || r.meta.NumRows == 0 {
		return nil, err
	}
	columns := make([]column.Column, len(fields))
	err = r.each(len(fields), func(j int) error {
		columns[j] = column.Column{Name: fields[j].name, Rows: int(r.meta.NumRows)}
		return r.readColumn(&columns[j], &fields[j])
	})
	pandas := ""
	for _, pair := range r.meta.KeyValueMetadata {
		if pair.Key == "pandas" {
			pandas = pair.Value
		}
	}
	column.MarkIndex(columns, pandas)
	return columns, err
}

// each runs jobs in parallel, and returns the error of the first that failed.
func (r *reader) each(jobs int, run func(i int) error) error {
	failures := make([]error, jobs)
	stopped := parallel.Blocks(r.ctx, parallel.Workers(), jobs, 1, func(_, i, _ int) {
		defer codec.Recover(&failures[i])
		failures[i] = run(i)
	})
	return cmp.Or(stopped, cmp.Or(failures...))
}

var errEncrypted = errors.New("it is encrypted; save a plain copy")

func (r *reader) readFooter() error {
	const trailer = 8 // the footer's length, and the magic
	end, err := codec.ReadAt(nil, r.file, r.file.Size()-trailer, trailer)
	switch {
	case err != nil:
		return err
	case string(end[4:]) == "PARE":
		return errEncrypted
	case string(end[4:]) != "PAR1":
		return codec.ErrTruncated
	}
	length := int64(binary.LittleEndian.Uint32(end))
	footer, err := codec.ReadAt(nil, r.file, r.file.Size()-trailer-length, length)
	if err == nil {
		_, err = decodeThrift(footer, &r.meta)
	}
	if err == nil && r.meta.EncryptionAlgorithm.Value != nil {
		return errEncrypted
	}
	return err
}

// checkGroups makes sure that the row groups add up to the table, and fit in the file.
func (r *reader) checkGroups(leaves int) error {
	rows, left := int64(0), r.file.Size()
	for i := range r.meta.RowGroups {
		group := &r.meta.RowGroups[i]
		if rows += group.NumRows; group.NumRows < 0 || group.NumRows > math.MaxInt32 || len(group.Columns) != leaves {
			return codec.ErrTruncated
		}
		for j := range group.Columns {
			size := group.Columns[j].MetaData.TotalCompressedSize
			if group.Columns[j].FilePath != "" {
				return errors.New("it only describes other files; read one of those")
			}
			if left -= size; size < 0 || left < 0 {
				return codec.ErrTruncated
			}
		}
	}
	// Some old writers left the total at zero.
	if r.meta.NumRows = cmp.Or(r.meta.NumRows, rows); rows != r.meta.NumRows || rows > math.MaxInt32 {
		return codec.ErrTruncated
	}
	return nil
}
