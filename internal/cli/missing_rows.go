package cli

import (
	"fmt"

	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

// dropMissing carries out --drop-missing, if it was given. The rows that have a missing value in any of the tables, some
// of which may be nil, leave those tables and DATA.
func (in *input) dropMissing(tables ...**dataio.Table) error {
	if !in.flags.dropMissing {
		return nil
	}
	var columns []column.Column
	for _, table := range tables {
		columns = append(columns, column.Of(*table).Data()...)
	}
	var taken []int
	for row, missing := range column.AnyMissing(columns, in.rows) {
		if !missing {
			taken = append(taken, row)
		}
	}
	names := listed(column.Names(columns))
	switch len(taken) {
	case in.rows:
		return nil
	case 0:
		return emptyData{fmt.Errorf("every row of %s has a missing value in %s", in.set.Path(), names)}
	}
	in.status.warn("skipped %d of the %d rows of %s, for a missing value in %s", in.rows-len(taken), in.rows, in.set.Path(), names)
	in.taken, in.set = taken, in.set.Take(taken)
	for _, table := range tables {
		*table = takeRows(*table, taken)
	}
	return nil
}

// takeRows returns the listed rows of a table. Nil lists them all.
func takeRows(table *dataio.Table, rows []int) *dataio.Table {
	if table == nil || rows == nil {
		return table
	}
	return column.Wrap[dataio.Table](column.Of(table).Take(rows))
}
