package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
)

// mixedColumns says what the whole numbers of the workload "mixed" stand for. mixed.py has the same list.
var mixedColumns = []struct {
	name   string
	kind   schema.Kind
	levels int
}{
	{"price", schema.Number, 0}, {"income", schema.Number, 0}, {"score", schema.Number, 0}, {"weight", schema.Number, 0}, {"balance", schema.Number, 0},
	{"plan", schema.Category, 3}, {"region", schema.Category, 12}, {"job", schema.Category, 30}, {"product", schema.Category, 2000},
	{"member", schema.Boolean, 0}, {"joined", schema.Time, 0}, {"ordered", schema.Time, 0},
}

const year2020 = 1577836800

// mixedTable gives that workload its schema. It holds numbers in hundredths, and times in minutes since 2020.
func mixedTable(workload *data.Matrix) (*data.Matrix, error) {
	s, values := new(schema.Schema), make([]float64, len(valuesOf(workload)))
	for _, c := range mixedColumns {
		f := schema.Field{Name: c.name, Kind: c.kind, Width: 1}
		for level := range c.levels {
			f.Categories = append(f.Categories, fmt.Sprintf("%s-%04d", c.name, level))
		}
		s.Fields = append(s.Fields, f)
	}
	for i, v := range valuesOf(workload) {
		switch values[i] = float64(v); mixedColumns[i%len(mixedColumns)].kind {
		case schema.Number:
			values[i] /= 100
		case schema.Time:
			values[i] = year2020 + 60*values[i]
		}
	}
	x, err := data.FromSlice(rowsOf(workload), len(mixedColumns), values)
	return matrix.WithSchema(x, s), err
}

// readCSVJob reads the mixed table from a file in the page cache, as far as a matrix with its schema.
func readCSVJob() job {
	return job{
		peers: []string{"pandas"}, lossName: "share of cells misread",
		prepare: func(ctx context.Context, in inputs) (task, error) {
			path := strings.TrimSuffix(in.path, ".npy") + ".csv"
			return task{words: []any{"read-csv", path}, run: func(ctx context.Context, _ inputs) (func() outcome, error) {
				table, err := dataio.Read(ctx, path, dataio.ReadOptions{})
				if err != nil {
					return nil, err
				}
				x, err := table.MatrixWithSchema()
				return func() outcome { return outcome{result: lastAsWorkload(x)} }, err
			}}, writeMixedCSV(ctx, path, in.x)
		},
	}
}

func writeMixedCSV(ctx context.Context, path string, workload *data.Matrix) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	x, err := mixedTable(workload)
	if err != nil {
		return err
	}
	table, err := dataio.NewTable(dataio.SchemaColumns(x))
	if err != nil {
		return err
	}
	return dataio.Write(ctx, path, table)
}

// lastAsWorkload undoes mixedTable for the rows that are judged.
func lastAsWorkload(x *data.Matrix) mat.Matrix {
	fields, judged := x.Schema(), min(rowsOf(x), 1000)
	last := mat.NewDense(judged, len(fields), nil)
	last.Apply(func(i, j int, _ float64) float64 {
		v := x.At(rowsOf(x)-judged+i, j)
		switch f := fields[j]; {
		case math.IsNaN(v):
		case f.Kind == data.Number:
			v *= 100
		case f.Kind == data.Time:
			v = (v - year2020) / 60
		case f.Kind == data.Category:
			_, _ = fmt.Sscanf(f.Categories[int(v)], f.Name+"-%g", &v) // the judge sees a failure
		}
		return v
	}, last)
	return last
}
