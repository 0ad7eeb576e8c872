package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

// The forms here are those of matrices, graphs and class weights, most of which wait for the data to be read.

func inlineMatrix(into *mat.Matrix) form {
	return form{"a JSON array of rows of finite numbers, all of one length", func(value any) bool {
		rows, ok := asList(value, func(row any) ([]float64, bool) { return asList(row, asFloat) })
		m, err := data.FromRows(rows)
		if ok = ok && err == nil; ok {
			*into = m
		}
		return ok
	}, func() (any, bool) { return *into, *into != nil }, collectionForm}
}

// fileForm is the form of a parameter that names a data file, which is read along with DATA and then converted.
func fileForm[T any](p *params, name, description string, into *T, convert func(*dataio.Table) (T, error)) form {
	return form{description, func(value any) bool {
		path, _ := value.(string)
		if _, err := dataio.FormatOf(path); err != nil {
			return false
		}
		p.files = append(p.files, namedPath{name, path})
		p.deferred = append(p.deferred, func(ctx context.Context, _ *training) error {
			table, err := dataio.Read(ctx, path, dataio.ReadOptions{})
			if err == nil {
				*into, err = convert(table)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			return nil
		})
		return true
	}, neverShown, collectionForm}
}

func matrixOf(table *dataio.Table) (mat.Matrix, error) { return table.Matrix() }

// graphOf undoes pairsOf.
func graphOf(table *dataio.Table) (*neighbors.Neighbors, error) {
	pairs, err := table.Matrix()
	if err != nil {
		return nil, err
	}
	errForm := errors.New("it must have the columns row, neighbor and distance, with every row from 0 listed in order")
	rows, cols := pairs.Dims()
	if cols != 3 {
		return nil, errForm
	}
	graph := new(neighbors.Neighbors)
	for i := range rows {
		row, neighbor, current := pairs.At(i, 0), pairs.At(i, 1), float64(len(graph.Offsets)-1)
		if row < 0 || row != current && row != current+1 || neighbor != float64(int32(neighbor)) {
			return nil, errForm
		}
		if row != current {
			graph.Offsets = append(graph.Offsets, i)
		}
		graph.Indices, graph.Distances = append(graph.Indices, int(neighbor)), append(graph.Distances, pairs.At(i, 2))
	}
	graph.Offsets = append(graph.Offsets, rows)
	return graph, nil
}

// classWeights is the form of weights by class, whose keys become labels once the classes are known.
func (p *params) classWeights(into *map[int]float64, allowed param.Range) form {
	accept := func(value any) bool {
		members, ok := value.(map[string]any)
		weights := map[string]float64{}
		for class, member := range members {
			weight, isNumber := asFloat(member)
			weights[class], ok = weight, ok && isNumber && allowed.Contains(weight)
		}
		if ok {
			p.deferred = append(p.deferred, func(_ context.Context, t *training) (err error) {
				*into, err = byLabel(weights, t.y.classes.Names)
				return err
			})
		}
		return ok
	}
	return form{`an object of weights by class, such as {"spam": 5}`, accept, func() (any, bool) {
		weights := map[string]float64{}
		for label, weight := range *into {
			weights[className(label, p.classes)] = weight
		}
		return weights, len(weights) > 0
	}, collectionForm}
}

func byLabel(weights map[string]float64, classes []string) (map[int]float64, error) {
	labelled := map[int]float64{}
	for _, class := range slices.Sorted(maps.Keys(weights)) {
		label, err := strconv.Atoi(class)
		if classes != nil {
			if label = slices.Index(classes, class); label < 0 {
				return nil, usagef("class_weight: there is no class %q; %s", class, suggest(class, classes, "the target has"))
			}
		} else if err != nil {
			return nil, usagef("class_weight: there is no class %q; the target's are whole numbers", class)
		}
		labelled[label] = weights[class]
	}
	return labelled, nil
}
