package dataio

import (
	"fmt"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/record"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// FromRecords copies records, such as a database's rows or decoded JSON, into a table. They are structs, pointers to
// structs, or maps with strings for keys. A model that is fitted to the table then answers such records one at a time,
// through estimators.RecordModel.
//
// A struct's columns are named as encoding/json names its fields, so the tag `json:"-"` leaves one out. Maps give a
// column for each key that any of them has, in sorted order.
//
// Numbers, booleans and times keep their kinds, and slices of numbers are vectors. Strings are categories, unless they
// spell dates. A pointer stands for what it points to, a [database/sql/driver.Valuer] such as sql.NullInt64 for its
// value, and an [encoding.TextMarshaler] for its text. Nil, NULL, NaN, an empty string, the zero time and an absent key
// are missing values. docs/tables.md has the details.
func FromRecords[T any](records []T) (_ *Table, err error) {
	defer hostmemory.Guard().Recover(&err)
	columns, err := record.Columns(len(records), func(row int) any { return records[row] })
	if err != nil {
		return nil, fmt.Errorf("FromRecords: %w", err)
	}
	if len(columns) == 0 {
		return nil, fmt.Errorf("FromRecords: %w: it has %d rows and no columns", data.ErrEmpty, len(records))
	}
	return column.Wrap[Table](column.NewSet(columns, false)), nil
}
