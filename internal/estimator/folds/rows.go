// Package folds hands parts of a matrix, with their options, to fits and queries.
package folds

import (
	"context"
	"errors"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
)

// Range returns the row numbers from first up to end.
func Range(first, end int) []int {
	rows := make([]int, end-first)
	for i := range rows {
		rows[i] = first + i
	}
	return rows
}

// WithRows calls use with a copy of the listed rows, on the device if x is there, and then frees it.
func WithRows(ctx context.Context, x *data.Matrix, rows []int, use func(*data.Matrix) error) (err error) {
	taken, err := backend.Take(ctx, x, rows)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, taken.Close()) }()
	return use(taken)
}

// Renumber makes an error about one of the listed rows name its place in the whole input.
func Renumber(err error, rows []int) error {
	if bad, ok := errors.AsType[*data.ValueError](err); ok && (bad.Input == "X" || bad.Input == "y") && bad.Row < len(rows) {
		return &data.ValueError{Input: bad.Input, Row: rows[bad.Row], Col: bad.Col, Value: bad.Value}
	}
	if bad, ok := errors.AsType[*data.ColumnError](err); ok && bad.Row >= 0 && bad.Row < len(rows) {
		return &data.ColumnError{Column: bad.Column, Row: rows[bad.Row], Line: bad.Line, Problem: bad.Problem}
	}
	return err
}
