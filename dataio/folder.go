package dataio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
	"github.com/gpuaccel/gpuaccel/dataio/internal/csvfile"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

var errNotAPart = errors.New("it is not Parquet, and a folder is read only if all its files are, or if all end in .txt or .md; move it, or name one file")

func (p *part) explain(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	if p.name == "" || err == nil {
		return err
	}
	return fmt.Errorf("%s: %w", p.name, err)
}

// folder is Parquet files that make one table.
type folder struct {
	root    string
	parts   []part
	budget  *codec.Budget
	columns [][]column.Column // of each part
}

func readFolder(ctx context.Context, root string, options ReadOptions) (_ *column.Set, err error) {
	files, err := listParts(ctx, root, part{}, isBookkeeping)
	var documents []part
	if err == nil {
		documents, err = listDocuments(ctx, root, files)
	}
	switch {
	case err != nil:
		return nil, err
	case options.Lines:
		return nil, errors.New("it is a folder, so it cannot be read as lines")
	case len(documents) > 0 && options.csv() == csvfile.Options{Encoding: options.Encoding}:
		return readDocuments(ctx, root, documents, options.Encoding)
	case options.csv() != csvfile.Options{}:
		return nil, errors.New("it is a folder, so the options for CSV do not apply; leave them out")
	}
	f, size := &folder{root: root, parts: slices.DeleteFunc(files, func(p part) bool { return p.size == 0 })}, int64(0)
	for _, p := range f.parts {
		size += p.size
	}
	f.budget = codec.NewBudget(size, options.MaxBytes)
	f.budget.AllowColumnar()

	// The names of all the parts are needed to choose among them, so the first pass reads only footers.
	if err := f.read(ctx, nil); err != nil {
		return nil, err
	}
	names, rows := f.names()
	if len(names) == 0 || rows == 0 {
		return nil, fmt.Errorf("%w: the folder has no Parquet file with rows", data.ErrEmpty)
	}
	if rows > math.MaxInt32 {
		return nil, fmt.Errorf("it has more than %d rows", math.MaxInt32)
	}
	chosen, wanted := column.Choose(ctx, names), map[string]bool{}
	for j, name := range names {
		wanted[name] = chosen[j]
	}
	if err := f.read(ctx, wanted); err != nil {
		return nil, err
	}
	columns, err := f.join(names, int(rows))
	for j := range columns {
		if !chosen[j] {
			columns[j] = column.Column{Name: names[j], Rows: int(rows), Index: columns[j].Index}
			columns[j].Skip()
		}
	}
	return column.NewSet(columns, false), err
}

// read reads the wanted columns of every part, and forgets the parts that have no rows.
func (f *folder) read(ctx context.Context, wanted map[string]bool) error {
	ctx = column.WithWanted(ctx, func(names []string) []bool {
		chosen := make([]bool, len(names))
		for j, name := range names {
			chosen[j] = wanted[name]
		}
		return chosen
	})
	columns, failures := make([][]column.Column, len(f.parts)), make([]error, len(f.parts))
	stopped := parallel.Blocks(ctx, parallel.Workers(), len(f.parts), 1, func(_, i, _ int) {
		var err error
		columns[i], err = f.readPart(ctx, &f.parts[i])
		failures[i] = f.parts[i].explain(err)
	})
	all := f.parts
	f.parts, f.columns = nil, nil
	for i := range all {
		if len(columns[i]) > 0 {
			f.parts, f.columns = append(f.parts, all[i]), append(f.columns, columns[i])
		}
	}
	return cmp.Or(stopped, cmp.Or(failures...))
}

func (f *folder) readPart(ctx context.Context, p *part) ([]column.Column, error) {
	file, err := os.Open(filepath.Join(f.root, p.name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	in := input{SectionReader: io.NewSectionReader(file, 0, p.size)}
	if format, _ := in.format(); format != Parquet {
		return nil, errNotAPart
	}
	reader, err := Parquet.linked()
	if err != nil {
		return nil, err
	}
	columns, err := reader.Read(ctx, in.SectionReader, f.budget)
	if names := slices.Sorted(slices.Values(column.Names(columns))); err == nil && len(slices.Compact(names)) < len(columns) {
		return nil, errors.New("two of its columns have the same name, and parts are matched by name; rename one")
	}
	return columns, err
}

// names returns the columns in the order that they first appear, and then the keys of partitions.
func (f *folder) names() (names []string, rows int64) {
	seen := map[string]bool{}
	add := func(name string) {
		if !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	for _, columns := range f.columns {
		for j := range columns {
			add(columns[j].Name)
		}
		rows += int64(columns[0].Rows)
	}
	for _, p := range f.parts {
		for _, key := range p.keys {
			add(key[0])
		}
	}
	return names, rows
}

// join sets the parts one below another. A column that the files hold is preferred to a key of that name.
func (f *folder) join(names []string, rows int) (joined []column.Column, err error) {
	pieces, values := map[string][]column.Column{}, map[string][]string{}
	for i, p := range f.parts {
		for _, c := range f.columns[i] {
			pieces[c.Name] = append(pieces[c.Name], c)
		}
		for _, key := range p.keys {
			if len(values[key[0]]) == i {
				values[key[0]] = append(values[key[0]], key[1])
			}
		}
	}
	joined = make([]column.Column, len(names))
	for j, name := range names {
		switch c := &joined[j]; len(f.parts) {
		case len(pieces[name]):
			*c, err = f.budget.Join(pieces[name])
		case len(values[name]):
			if err = f.budget.Spend(int64(rows), 12); err == nil {
				*c = column.LookUp(name, new(partitionColumn(name, values[name])), f.partOfEachRow())
			}
		default:
			i := slices.IndexFunc(f.columns, func(columns []column.Column) bool { return !slices.Contains(column.Names(columns), name) })
			if len(pieces[name]) == 0 {
				i = len(values[name])
			}
			*c = column.Column{Name: name, Kind: column.Other, Rows: rows, Index: len(pieces[name]) > 0 && pieces[name][0].Index}
			c.Fault = c.FaultAt(-1, "%s does not have it, and other parts do; drop the column, or write the parts alike", f.parts[i].name)
		}
		if err != nil {
			return nil, err
		}
	}
	return joined, nil
}

func (f *folder) partOfEachRow() (codes []int32) {
	for i, columns := range f.columns {
		codes = append(codes, slices.Repeat([]int32{int32(i)}, columns[0].Rows)...)
	}
	return codes
}
