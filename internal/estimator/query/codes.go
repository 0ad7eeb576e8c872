package query

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// fromCodes gives rows that have no schema that of the model. Whatever reads a schema trusts its codes, so they are checked
// here. As in a row method, any code beyond a field's categories is an unseen one.
func fromCodes(ctx context.Context, x *data.Matrix, wanted *schema.Schema) (*data.Matrix, error) {
	hasCodes := func(f schema.Field) bool { return f.Kind == schema.Category && !f.Unused }
	if !slices.ContainsFunc(wanted.All(), hasCodes) {
		return matrix.WithSchema(x, wanted), nil
	}
	if ctx == nil {
		return nil, valid.ErrNilContext
	}
	host, err := matrix.Of(x).Host(ctx)
	if err != nil {
		return nil, err
	}
	fields, recodings := slices.Clone(wanted.Fields), make([]recoding, host.Cols)
	for i, col := 0, 0; i < len(fields); i, col = i+1, col+fields[i].Width {
		if hasCodes(fields[i]) {
			if recodings[col], err = recodeUnseen(host, col, &fields[i]); err != nil {
				return nil, err
			}
		}
	}
	if !slices.ContainsFunc(recodings, func(r recoding) bool { return r != nil }) {
		return matrix.WithSchema(x, wanted), nil
	}
	return gathered(ctx, x, wanted.With(fields), positions(host.Cols), recodings, matrix.Of(x).Shape().Float32)
}

// recodeUnseen checks a column of codes. If any is beyond the field's categories, it appends one that stands for them all.
func recodeUnseen(host matrix.Host, col int, f *schema.Field) (recoding, error) {
	unseen, found := float64(len(f.Categories)), false
	for row := range host.Rows {
		switch v := host.At(row, col); {
		case math.IsNaN(v):
		case !valid.Usable(v):
			return nil, &data.ValueError{Input: "X", Row: row, Col: col, Value: v}
		case v < 0 || v != math.Trunc(v):
			return nil, &data.ColumnError{Column: f.Name, Row: row,
				Problem: fmt.Sprintf("it holds categories, and %v is not a position among those of the model's Schema", v)}
		case v >= unseen:
			found = true
		}
	}
	if !found {
		return nil, nil
	}
	text := "(unseen)"
	for slices.Contains(f.Categories, text) {
		text += "_"
	}
	f.Categories = append(slices.Clip(f.Categories), text)
	return func(v float64) float64 { return min(v, unseen) }, nil
}
