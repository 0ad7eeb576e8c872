package dataio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
	"github.com/gpuaccel/gpuaccel/dataio/internal/csvfile"
	"github.com/gpuaccel/gpuaccel/dataio/internal/svmlight"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/sys/gunzip"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// input is a file, with its content if that is in memory already.
type input struct {
	*io.SectionReader
	content []byte
}

func inMemory(content []byte) input {
	return input{io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))), content}
}

func (in input) format() (Format, error) {
	head, err := codec.ReadAt(nil, in.SectionReader, 0, min(in.Size(), sniffBytes))
	if err != nil {
		return "", err
	}
	return sniff(head)
}

func (in input) gunzipped(ctx context.Context, budget *codec.Budget) (input, error) {
	content, size, err := gunzip.Read(ctx, in.SectionReader, budget.Left())
	if err == nil {
		err = budget.Spend(size, 1)
	}
	return inMemory(content), err
}

func readInput(ctx context.Context, path string, in input, options ReadOptions) (*column.Set, error) {
	budget := codec.NewBudget(in.Size(), options.MaxBytes)
	format, err := in.format()
	if format == GzipCSV {
		if in, err = in.gunzipped(ctx, budget); err == nil {
			format, err = in.format()
		}
	}
	switch {
	case err != nil:
		return nil, err
	case format == GzipCSV:
		return nil, errors.New("it is gzipped twice; decompress it once")
	case format == CSV:
		if in.content == nil {
			if err := hostmemory.Check(float64(in.Size()), func() (string, string) { return "its text", mappingRemedy }); err != nil {
				return nil, err
			}
			if in.content, err = codec.ReadAt(nil, in.SectionReader, 0, in.Size()); err != nil {
				return nil, err
			}
		}
		return readText(ctx, path, in.content, options, budget)
	case options.Lines:
		return nil, fmt.Errorf("its format is %s, so it cannot be read as lines", format)
	case options.csv() != csvfile.Options{}:
		return nil, fmt.Errorf("its format is %s, so the options for CSV do not apply; leave them out", format)
	case format == NPY:
		return readNPYTable(ctx, in.SectionReader, budget)
	case format == NPZ:
		return readNPZTable(ctx, in.SectionReader, budget)
	}
	reader, err := format.linked()
	if err != nil {
		return nil, err
	}
	budget.AllowColumnar()
	columns, err := reader.Read(ctx, in.SectionReader, budget)
	return column.NewSet(columns, false), err
}

// readText reads CSV, svmlight or lines. The name counts too, since an svmlight file whose first rows are empty or faulty looks like CSV.
func readText(ctx context.Context, path string, content []byte, options ReadOptions, budget *codec.Budget) (*column.Set, error) {
	text, err := csvfile.Decode(content, options.csv())
	if err != nil {
		return nil, err
	}
	switch named, _ := FormatOf(path); {
	case options.Lines:
		return readLines(text, options)
	case !options.saysCSV() && isJSONLines(path, text, options.SkipLines):
		return readJSONLines(ctx, text, options.SkipLines, budget)
	case named == SVMLight || named == GzipSVMLight || !options.saysCSV() && svmlight.Detect(text, options.SkipLines):
		return svmlight.Read(ctx, text, svmlight.Options{ZeroBased: options.ZeroBased, NFeatures: options.NFeatures, SkipLines: options.SkipLines}, budget)
	default:
		csv := options.csv()
		csv.KeepEmptyRows = options.KeepEmptyRows
		return csvfile.Read(ctx, text, csv, budget)
	}
}
