// Package parquetio lets [dataio.Read] and [dataio.Write] handle Parquet. It is imported for that effect:
//
//	import _ "github.com/gpuaccel/gpuaccel/dataio/parquetio"
//
// parquet-go decodes and writes the pages. It allocates whatever a file claims, so sizes are checked before it sees them.
package parquetio

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/dataio/internal/arrowmeta"
	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

func init() { codec.Linked[string(dataio.Parquet)] = codec.Codec{Read: read, Write: write} }

// reader is one file.
type reader struct {
	footer
	ctx       context.Context
	file      *io.SectionReader
	budget    *codec.Budget
	durations map[string]time.Duration // the unit of each column that is one, by name
}

func read(ctx context.Context, file *io.SectionReader, budget *codec.Budget) (_ []column.Column, err error) {
	defer codec.Recover(&err)
	r := &reader{ctx: ctx, file: file, budget: budget}
	if err := r.readFooter(); err != nil {
		return nil, err
	}
	root, err := parseSchema(r.Schema)
	if err == nil {
		err = r.checkGroups(root.endLeaf)
	}
	if err != nil || r.NumRows == 0 {
		return nil, err
	}
	r.durations = arrowmeta.Durations(r.lookUp("ARROW:schema"))
	columns := make([]column.Column, len(root.children))
	for j, field := range root.children {
		columns[j] = column.Column{Name: field.Name, Rows: int(r.NumRows)}
	}
	chosen := column.Choose(ctx, column.Names(columns))
	err = r.each(len(columns), func(j int) error {
		if !chosen[j] {
			columns[j].Skip()
			return nil
		}
		return r.readColumn(&columns[j], root.children[j])
	})
	column.MarkIndex(columns, r.lookUp("pandas"))
	return columns, err
}

func (r *reader) readColumn(into *column.Column, field *node) error {
	if field.firstLeaf == field.endLeaf {
		into.Unusable("an empty structure")
		return nil
	}
	c, _, err := r.assemble(field)
	if err != nil {
		return cmp.Or(r.ctx.Err(), fmt.Errorf("column %.80q: %w", field.Name, err))
	}
	*into = *c
	return nil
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
