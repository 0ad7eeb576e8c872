package dataio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio/internal/csvfile"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// ReadOptions say how to read a file that is ambiguous. The zero value detects everything from the content, and
// an error says which option is needed where that cannot be done. The first three are for CSV, and the next two for any text.
type ReadOptions struct {
	Delimiter rune   // an ASCII character; a space stands for any run of spaces and tabs
	Decimal   rune   // '.' or ','; the other may then group thousands
	Header    *bool  // whether the first line of the table names its columns
	Encoding  string // "utf-8", "utf-16le", "utf-16be" or "windows-1252"
	SkipLines int    // lines above the table, counted as an editor does

	// KeepEmptyRows takes a line of empty cells inside a CSV table for a row of missing values, as pandas does. Otherwise such a
	// line is skipped with a warning, as the spacing of a spreadsheet. Other formats ignore it.
	KeepEmptyRows bool

	// Lines reads a text file as a document on each line, in the column "text".
	Lines bool

	// ZeroBased says whether an svmlight file's indices start at 0, and not at 1. Nil asks scikit-learn's comment at the top
	// of the file, and otherwise means that they do if any is 0.
	ZeroBased *bool
	// NFeatures is an svmlight file's number of columns, such as a model's NFeaturesIn. Values beyond those are left out.
	// Zero is as many as its greatest index needs.
	NFeatures int

	// MaxBytes is what a compressed or encoded file may expand to. Zero is 256 MiB plus 200 times its size.
	// For Parquet and Arrow it is 500 times, or up to 1 GiB if that is more.
	MaxBytes int64
}

func (o ReadOptions) csv() csvfile.Options {
	return csvfile.Options{Delimiter: o.Delimiter, Decimal: o.Decimal, Header: o.Header, Encoding: o.Encoding, SkipLines: o.SkipLines}
}

// saysCSV reports whether an option is set that no other kind of text has.
func (o ReadOptions) saysCSV() bool { return o.Delimiter != 0 || o.Decimal != 0 || o.Header != nil }

// Read reads a table from a .npy, .npz, CSV, JSON Lines, svmlight, Arrow IPC or Parquet file, which may be gzipped or a pipe, or from a
// folder of Parquet files. The content decides the format, whatever the name. Repeated names of columns become a, a.1 and so on.
//
// A folder of .txt and .md files gives a row for each, with its content in the column "text". Their column "path" is left out unless it is named.
func Read(ctx context.Context, path string, options ReadOptions) (*Table, error) {
	set, err := readPath(ctx, path, options)
	if err != nil {
		return nil, cannotRead(path, err)
	}
	set.RenameRepeats()
	return column.Wrap[Table](set.From(path)), nil
}

// ReadColumns is [Read] and then [Table.Select], but spends no time or memory on decoding the other columns.
func ReadColumns(ctx context.Context, path string, options ReadOptions, names ...string) (*Table, error) {
	if ctx == nil {
		return nil, cannotRead(path, valid.ErrNilContext)
	}
	t, err := Read(column.WithWanted(ctx, func(all []string) []bool {
		wanted := make([]bool, len(all))
		positions, _ := column.Find(all, names) // Select reports a wrong name
		for _, j := range positions {
			wanted[j] = true
		}
		return wanted
	}), path, options)
	if err != nil {
		return nil, err
	}
	return t.Select(names...)
}

func cannotRead(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("cannot read %s: %w", path, err)
}

func readPath(ctx context.Context, path string, options ReadOptions) (_ *column.Set, err error) {
	defer hostmemory.Guard().Recover(&err)
	if options.MaxBytes < 0 {
		return nil, &data.SettingError{Field: "MaxBytes", Value: options.MaxBytes, Want: "at least 0"}
	}
	if options.NFeatures < 0 || options.NFeatures > math.MaxInt32 {
		return nil, &data.SettingError{Field: "NFeatures", Value: options.NFeatures, Want: fmt.Sprint("from 0 to ", math.MaxInt32)}
	}
	if ctx == nil {
		return nil, valid.ErrNilContext
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return readFolder(ctx, path, options)
	}
	var in input
	if info.Mode().IsRegular() {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if info, err = file.Stat(); err != nil { // it may have been replaced meanwhile
			return nil, err
		}
		in.SectionReader = io.NewSectionReader(file, 0, info.Size())
	} else {
		content, err := readPipe(ctx, path)
		if err != nil {
			return nil, err
		}
		in = inMemory(content)
	}
	set, err := readInput(ctx, path, in, options)
	switch {
	case err != nil:
		return nil, err
	case len(set.All()) == 0 || set.All()[0].Rows == 0:
		return nil, fmt.Errorf("%w: the file has no rows or no columns", data.ErrEmpty)
	case set.All()[0].Rows > math.MaxInt32:
		return nil, fmt.Errorf("it has more than %d rows", math.MaxInt32)
	}
	return set, nil
}
