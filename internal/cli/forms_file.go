package cli

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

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

// file is the form of a parameter that names a data file, which is read along with DATA.
func (p *params) file(name, description string, use func(*data.Matrix) error) form {
	return form{description, func(value any) bool {
		path, _ := value.(string)
		if _, err := dataio.FormatOf(path); err != nil {
			return false
		}
		p.files = append(p.files, namedPath{name, path})
		p.later(func(ctx context.Context, _ *training) error {
			var m *data.Matrix
			table, err := dataio.Read(ctx, path, dataio.ReadOptions{})
			if err == nil {
				m, err = table.Matrix()
			}
			if err == nil {
				err = use(m)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			return nil
		})
		return true
	}, neverShown, collectionForm}
}

func (p *params) matrixFile(name string, into *mat.Matrix) form {
	return p.file(name, "a data file", func(m *data.Matrix) error {
		*into = m
		return nil
	})
}

func (p *params) graphFile(name string, into **neighbors.Neighbors) form {
	return p.file(name, "a file that 'gpuaccel kneighbors' wrote", func(pairs *data.Matrix) (err error) {
		*into, err = graphOf(pairs)
		return err
	})
}

// graphOf undoes pairsOf.
func graphOf(pairs *data.Matrix) (*neighbors.Neighbors, error) {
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
