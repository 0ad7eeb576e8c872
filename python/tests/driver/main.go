// Command driver loads a model, and prints its answers to every query that it has, for the Python tests to compare.
//
//	driver MODEL < input.json
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"reflect"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
)

// input is a table, or the rows of a matrix. A missing value is null.
type input struct {
	Columns []struct {
		Name, Kind string
		Numbers    []*float64
		Texts      []string
	}
	Rows    [][]*float64
	Sparse  bool
	Records []map[string]any
}

func main() {
	if err := run(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, path string) error {
	var in input
	if err := json.NewDecoder(os.Stdin).Decode(&in); err != nil {
		return err
	}
	model, err := estimators.Load[estimators.Model](path)
	if err != nil {
		return err
	}
	x, err := in.matrix(ctx)
	if err != nil {
		return err
	}
	answers := map[string]any{}
	for _, name := range []string{"Predict", "PredictMulti", "PredictProba", "DecisionFunction", "ScoreSamples", "Mahalanobis", "Contributions"} {
		answers[name] = plain(call(model, name, ctx, x))
	}
	transformed := call(model, "Transform", ctx, x)
	if answers["Transform"] = plain(transformed); reflect.TypeOf(transformed) == reflect.TypeOf(x) {
		answers["InverseTransform"] = plain(call(model, "InverseTransform", ctx, transformed))
	}
	for _, name := range []string{"Classes", "ClassNames", "FeatureNamesIn", "FeatureNamesOut"} {
		answers[name] = call(model, name)
	}
	if in.Records != nil {
		if answers["Records"], err = predictRecords(ctx, model, in.Records); err != nil {
			return err
		}
	}
	// Go must be able to write again what it has read.
	if err := estimators.Save(path+".again", model); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(answers)
}

func (in input) matrix(ctx context.Context) (*data.Matrix, error) {
	var columns []data.NamedColumn
	for _, c := range in.Columns {
		switch c.Kind {
		case "text":
			columns = append(columns, data.TextColumn(c.Name, c.Texts))
		case "category":
			columns = append(columns, data.Column(c.Name, c.Texts))
		case "boolean":
			truths := make([]bool, len(c.Numbers))
			for i, v := range c.Numbers {
				truths[i] = *v != 0
			}
			columns = append(columns, data.Column(c.Name, truths))
		default:
			columns = append(columns, data.Column(c.Name, numbers(c.Numbers)))
		}
	}
	if columns != nil {
		return data.FromColumns(columns...)
	}
	var rows [][]float64
	for _, row := range in.Rows {
		rows = append(rows, numbers(row))
	}
	x, err := data.FromRows(rows)
	if err != nil || !in.Sparse {
		return x, err
	}
	offsets, indices, values, err := data.ToCSR[float64](ctx, x)
	if err != nil {
		return nil, err
	}
	return data.FromCSR(len(rows), len(rows[0]), offsets, indices, values)
}

func numbers(cells []*float64) []float64 {
	values := make([]float64, len(cells))
	for i, cell := range cells {
		if values[i] = math.NaN(); cell != nil {
			values[i] = *cell
		}
	}
	return values
}

// call returns the result or the error of a method, or nil if the model lacks it.
func call(model any, name string, arguments ...any) any {
	method := reflect.ValueOf(model).MethodByName(name)
	if !method.IsValid() {
		return nil
	}
	var values []reflect.Value
	for _, argument := range arguments {
		values = append(values, reflect.ValueOf(argument))
	}
	results := method.Call(values)
	switch err, _ := results[len(results)-1].Interface().(error); {
	case errors.Is(err, errors.ErrUnsupported):
		return nil
	case err != nil:
		return map[string]string{"error": err.Error()}
	default:
		return results[0].Interface()
	}
}

// plain returns a matrix as rows for JSON, with null for NaN and text for an infinity or a category. Other results are already plain.
func plain(result any) any {
	x, isMatrix := result.(mat.Matrix)
	if !isMatrix {
		return result
	}
	var categories [][]string // of each column
	if table, ok := x.(*data.Matrix); ok {
		for _, f := range table.Schema() {
			for range f.Width {
				categories = append(categories, f.Categories)
			}
		}
	}
	count, cols := x.Dims()
	rows := make([][]any, count)
	for i := range rows {
		rows[i] = make([]any, cols)
		for j := range cols {
			switch v := x.At(i, j); {
			case math.IsNaN(v):
			case math.IsInf(v, 0):
				rows[i][j] = fmt.Sprint(v)
			case categories != nil && categories[j] != nil:
				rows[i][j] = categories[j][int(v)]
			default:
				rows[i][j] = v
			}
		}
	}
	return rows
}

func predictRecords(ctx context.Context, model estimators.Model, records []map[string]any) ([]any, error) {
	served, err := estimators.NewRecordModel(model)
	if err != nil {
		return nil, err
	}
	var predictions []any
	for _, record := range records {
		p, err := served.Predict(ctx, record)
		if err != nil {
			return nil, err
		}
		predictions = append(predictions, map[string]any{"Label": p.Label, "Probabilities": p.Probabilities, "Values": p.Values})
	}
	return predictions, nil
}
