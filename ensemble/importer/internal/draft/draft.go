// Package draft is what the readers of both libraries' files share: a model as they find it, and its conversion to an
// ops.Ensemble with a schema.
package draft

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/ensemble/internal/imported"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// MaxCols bounds the columns that a file may claim, as for data files.
const MaxCols = 1 << 20

// Options is importer.Options.
type Options struct {
	Iterations int
	Categories map[string][]string
	ClassNames []string
}

// Keep sets the rounds that the file has, and those to import: the number that was asked for, or else usual.
func (o Options) Keep(m *Model, usual, inFile int) error {
	if o.Iterations > inFile {
		return fmt.Errorf("the iterations option is %d, and the model has only %d", o.Iterations, inFile)
	}
	if m.Iterations, m.FileIterations = o.Iterations, inFile; o.Iterations == 0 {
		m.Iterations = min(usual, inFile)
	}
	return nil
}

// Model is a model as a reader leaves it. Finish fills in the Gains, and all of the Ensemble but its Base.
type Model struct {
	imported.Model
	Trees      []Tree
	Columns    []string         // nil if they have no names
	Categories map[int][]string // the text of each code, by column
	ClassNames []string
}

// SetClasses makes the model a classifier with the labels 0, 1 and so on. A single output is for two classes.
func (m *Model) SetClasses() {
	m.Classes = make([]int, max(2, len(m.Ensemble.Base)))
	for label := range m.Classes {
		m.Classes[label] = label
	}
}

// Finish numbers the inputs that the trees read, and returns the model with what it remembers of its training table.
func (m *Model) Finish(options Options) (_ *imported.Model, names schema.Names, err error) {
	if names, err = m.names(options); err != nil {
		return nil, names, err
	}
	e, inputs := &m.Ensemble, hostmemory.Make[int32](m.Cols*int(readings)) // one more than the input's number, or zero
	m.Gains, e.Trees = make([]float64, m.Cols), make([]ops.Tree, len(m.Trees))
	for i, t := range m.Trees {
		for j, n := range t.Nodes {
			if n.IsLeaf() {
				continue
			}
			key := n.Test.Input()
			col, reading := key/int(readings), Reading(key%int(readings))
			if inputs[key] == 0 {
				e.Inputs = append(e.Inputs, inputOf(col, reading, len(m.Categories[col])))
				inputs[key] = int32(len(e.Inputs))
			}
			t.Nodes[j].Test = ops.TestOf(int(inputs[key])-1) | n.Test&(ops.MissingLeft|ops.Categorical)
			if gain := t.gains[j]; gain > 0 && gain <= math.MaxFloat32 {
				m.Gains[col] += float64(gain)
			}
		}
		e.Trees[i] = t.Tree
	}
	return &m.Model, names, nil
}

// inputOf returns how the trees read a column. If its categories have names, any other code is missing, as pandas makes it.
func inputOf(col int, reading Reading, categories int) ops.TreeInput {
	if categories == 0 {
		return ops.TreeInput{Col: col, ZeroIsMissing: reading == ZeroIsMissing, Float32Code: reading == Float32Code}
	}
	lookup := slices.Repeat([]float64{math.NaN()}, categories)
	for code := range lookup {
		if code > 0 || reading != ZeroIsMissing {
			lookup[code] = float64(code)
		}
	}
	return ops.TreeInput{Col: col, Lookup: lookup}
}

// HowToSave is how to get a file that can be imported.
const HowToSave = `call save_model("model.json") on an XGBoost model, or save_model("model.txt") on a LightGBM Booster`

// ErrForeign is a file of neither library.
var ErrForeign = errors.New("it is not a model of XGBoost or LightGBM; to get one, " + HowToSave)

// Damagedf returns the error for a file that its library could not have written.
func Damagedf(format string, args ...any) error {
	return fmt.Errorf("the model is damaged: "+format, args...)
}

// Unsupportedf returns the error for a sound model that cannot be honoured.
func Unsupportedf(format string, args ...any) error { return unsupported{fmt.Errorf(format, args...)} }

type unsupported struct{ error }

func (unsupported) Unwrap() error { return errors.ErrUnsupported }
