package cli

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	_ "github.com/gpuaccel/gpuaccel/dataio/arrowio"   // lets dataio read and write Arrow files
	_ "github.com/gpuaccel/gpuaccel/dataio/parquetio" // and Parquet files
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

const dataHelp = `DATA is a CSV, JSON Lines, Parquet, Arrow, .npy, .npz or svmlight file, or a folder of Parquet parts or of .txt files.
COLUMNS are names, or positions from zero, with commas between.`

// inputFlags is how to read DATA, for every command that has it.
type inputFlags struct {
	selected, dropped []string
	options           dataio.ReadOptions
	cells             cellFlags
	dropMissing       bool
}

func defineInput(flags *pflag.FlagSet) *inputFlags {
	f := new(inputFlags)
	flags.StringArrayVar(&f.selected, "select", nil, "use only these `COLUMNS`")
	flags.StringArrayVar(&f.dropped, "drop", nil, "leave out these `COLUMNS`")
	f.cells.define(flags)
	flags.Func("delimiter", "CSV: the `CHARACTER` between cells, or tab or space", character(&f.options.Delimiter))
	flags.Func("decimal", "CSV: the decimal `MARK`, a point or a comma", character(&f.options.Decimal))
	flags.Func("header", "CSV: whether the first line names the columns, `true|false`", trueOrFalse(&f.options.Header))
	flags.StringVar(&f.options.Encoding, "encoding", "", "CSV: the encoding's `NAME`: utf-8, utf-16le, utf-16be or windows-1252")
	flags.IntVar(&f.options.SkipLines, "skip-lines", 0, "CSV: skip `N` lines above the table")
	flags.BoolVar(&f.options.Lines, "lines", false, "DATA has a document on each line, in the column \"text\"")
	flags.Func("zero-based", "svmlight: whether the indices start at 0, `true|false`", trueOrFalse(&f.options.ZeroBased))
	flags.Int64Var(&f.options.MaxBytes, "max-bytes", 0, "let a compressed file expand to `N` bytes")
	return f
}

// droppingMissing adds --drop-missing, for a verb that has targets or labels. what is the columns that it looks at.
func (f *inputFlags) droppingMissing(flags *pflag.FlagSet, what string) *inputFlags {
	flags.BoolVar(&f.dropMissing, "drop-missing", false, "skip the rows whose "+what+" is missing")
	return f
}

// isZero reports whether none of the flags was given.
func (f *inputFlags) isZero() bool { return reflect.ValueOf(*f).IsZero() }

func trueOrFalse(into **bool) func(string) error {
	return func(text string) error {
		value, err := strconv.ParseBool(text)
		if text == "yes" || text == "no" {
			value = text == "yes"
		} else if err != nil {
			return errors.New("use true or false")
		}
		*into = &value
		return nil
	}
}

func character(into *rune) func(string) error {
	return func(text string) error {
		if named, ok := map[string]string{"tab": "\t", `\t`: "\t", "space": " "}[text]; ok {
			text = named
		}
		if utf8.RuneCountInString(text) != 1 {
			return errors.New("give one character")
		}
		*into, _ = utf8.DecodeRuneInString(text)
		return nil
	}
}

// open reads the columns of DATA that are needed.
func (f *inputFlags) open(ctx context.Context, path string, status *status, need needs) (*input, error) {
	status.show("reading", 0, 0)
	f.options.KeepEmptyRows = need.keepsEmptyRows()
	options := f.options // CSV options are an error for a binary DATA, unless another source is a CSV file
	if slices.ContainsFunc(need.sources, func(source string) bool { return isFile(source) && !isBinary(source) }) {
		options = f.optionsFor(path)
	}
	table, err := readTable(column.WithWanted(ctx, f.wanted(need)), path, options)
	if errors.Is(err, data.ErrEmpty) {
		return nil, emptyData{err}
	}
	if err != nil {
		return nil, err
	}
	set := column.Of(table)
	in := &input{flags: f, status: status, set: set, names: column.Names(set.All()), rows: table.NumRows(), roles: map[int]string{}}
	return in, in.applyCellFlags()
}

// emptyData marks the error for a DATA with no rows, which --mpi allows. It tells that apart from an empty file of
// targets or weights, and from a choice of no columns.
type emptyData struct{ error }

func (e emptyData) Unwrap() error { return e.error }

func (f *inputFlags) optionsFor(path string) dataio.ReadOptions {
	if isBinary(path) {
		return dataio.ReadOptions{MaxBytes: f.options.MaxBytes}
	}
	return f.options
}

func isBinary(path string) bool {
	format, err := dataio.FormatOf(path)
	return isFolder(path) || err == nil && format != dataio.CSV && format != dataio.TSV && format != dataio.GzipCSV && !isSVMLight(format)
}

func readTable(ctx context.Context, path string, options dataio.ReadOptions) (*dataio.Table, error) {
	if path == "-" {
		return nil, usagef("for standard input, give /dev/stdin")
	}
	table, err := dataio.Read(ctx, path, options)
	return table, inFlagNames(err)
}
