package cli

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/catalog"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
)

// class is a type of estimator, such as KMeans: what Python calls its class. The command learns the rest from its
// descriptor, and from the methods of its settings and model.
type class struct {
	name      string // scikit-learn's, which is also the one in model files
	task      estimator.Task
	modelType reflect.Type // a pointer
}

// registry returns every estimator of the library.
var registry = sync.OnceValue(func() (all []class) {
	for _, m := range catalog.Models() {
		all = append(all, classOf(m))
	}
	return all
})

func classOf(m estimator.Model) class {
	spec := estimator.Describe(m)
	return class{spec.Name, spec.Task, reflect.TypeOf(m)}
}

func findEstimator(name string) (class, error) {
	var names []string
	for _, c := range registry() {
		if strings.EqualFold(c.name, name) {
			return c, nil
		}
		names = append(names, c.name)
	}
	return class{}, fmt.Errorf("unknown estimator %q; %s", name, suggest(name, names, "this release has"))
}

func (c class) blank() estimator.Model {
	return reflect.New(c.modelType.Elem()).Interface().(estimator.Model)
}

// describe gives a model's parameters and attributes under scikit-learn's names. It may copy large arrays.
func (c class) describe(m estimator.Model, classes []string) (settings, attributes []field) {
	// A model may keep a large setting in another form, so the parameters are read from a copy of its Settings.
	copied := estimator.Describe(c.blank())
	reflect.ValueOf(copied.Settings).Elem().Set(reflect.ValueOf(m).MethodByName("Settings").Call(nil)[0])
	p := params{classes: classes}
	p.declare(copied.Params)
	for _, a := range estimator.Describe(m).State {
		if a.Show != nil {
			attributes = append(attributes, field{a.Name, a.Show()})
		}
	}
	return p.current(), append(attributes, field{"n_features_in", m.NFeaturesIn()})
}

// fitSettings calls whichever method of the step's settings takes these targets.
func (s step) fitSettings(ctx context.Context, x mat.Matrix, y targets, opts []data.FitOption) (estimator.Model, error) {
	settings := reflect.ValueOf(s.spec.Settings)
	method, args := settings.MethodByName("Fit"), []any{ctx, x}
	switch multi := settings.MethodByName("FitMulti"); {
	case s.task == estimator.Classification:
		args = append(args, y.classes.Values)
	case s.task == estimator.Embedding && y.classes.Values != nil:
		method, args = settings.MethodByName("FitSupervised"), append(args, y.partialLabels())
	case s.task == estimator.Regression && multi.IsValid():
		method, args = multi, append(args, y.values)
	case s.task == estimator.Regression:
		values, err := y.oneColumn()
		if err != nil {
			return nil, err
		}
		args = append(args, values)
	}
	var in []reflect.Value
	for _, arg := range append(args, opts) {
		in = append(in, reflect.ValueOf(arg))
	}
	out := method.CallSlice(in)
	err, _ := out[1].Interface().(error)
	return out[0].Interface().(estimator.Model), err
}
