package parquetio

import (
	"cmp"
	"errors"
	"math"

	"github.com/parquet-go/parquet-go/format"

	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
)

// footer is the part of format.FileMetaData that is used. That type refuses a metadata key with no value, which the
// format allows, and its statistics take several times as much memory.
type footer struct {
	Schema    []format.SchemaElement `thrift:"2,required"`
	NumRows   int64                  `thrift:"3,required"`
	RowGroups []struct {
		Columns []struct {
			FilePath string `thrift:"1"`
			Chunk    chunk  `thrift:"3"`
		} `thrift:"1,required"`
		NumRows int64 `thrift:"3,required"`
	} `thrift:"4,required"`
	Metadata []struct {
		Key   string `thrift:"1"`
		Value string `thrift:"2"`
	} `thrift:"5"`
	Encryption format.EncryptionAlgorithm `thrift:"8"`
}

// chunk is the part of format.ColumnMetaData that is used.
type chunk struct {
	Type                 format.Type             `thrift:"1,required"`
	Codec                format.CompressionCodec `thrift:"4,required"`
	NumValues            int64                   `thrift:"5,required"`
	TotalCompressedSize  int64                   `thrift:"7,required"`
	DataPageOffset       int64                   `thrift:"9,required"`
	DictionaryPageOffset int64                   `thrift:"11"`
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
	case string(end[4:]) != magic:
		return codec.ErrTruncated
	}
	length := int64(le.Uint32(end))
	encoded, err := codec.ReadAt(nil, r.file, r.file.Size()-trailer-length, length)
	if err == nil {
		_, err = decodeThrift(encoded, &r.footer)
	}
	if err == nil && r.Encryption.Value != nil {
		return errEncrypted
	}
	return err
}

// checkGroups makes sure that the row groups add up to the table, and fit in the file.
func (r *reader) checkGroups(leaves int) error {
	rows, left := int64(0), r.file.Size()
	for _, group := range r.RowGroups {
		if rows += group.NumRows; group.NumRows < 0 || group.NumRows > math.MaxInt32 || len(group.Columns) != leaves {
			return codec.ErrTruncated
		}
		for _, c := range group.Columns {
			if c.FilePath != "" {
				return errors.New("it only describes other files; read their folder")
			}
			if left -= c.Chunk.TotalCompressedSize; c.Chunk.TotalCompressedSize < 0 || left < 0 {
				return codec.ErrTruncated
			}
		}
	}
	// Some old writers left the total at zero.
	if r.NumRows = cmp.Or(r.NumRows, rows); rows != r.NumRows || rows > math.MaxInt32 {
		return codec.ErrTruncated
	}
	return nil
}

func (f *footer) lookUp(key string) string {
	for _, pair := range f.Metadata {
		if pair.Key == key {
			return pair.Value
		}
	}
	return ""
}
