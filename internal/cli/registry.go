package cli

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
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
	for _, m := range append(catalog.Models(), new(estimators.ColumnTransformerModel)) {
		all = append(all, classOf(m))
	}
	return all
})

func classOf(m estimator.Model) class {
	spec := estimator.Describe(m)
	return class{spec.Name, spec.Task, reflect.TypeOf(m)}
}

func (c class) className() string { return c.name }

// namesOf returns the names of classes, or of the steps that embed them.
func namesOf[C interface{ className() string }](classes []C) (names []string) {
	for _, c := range classes {
		names = append(names, c.className())
	}
	return names
}

func findEstimator(name string) (class, error) {
	for _, c := range registry() {
		if strings.EqualFold(c.name, name) {
			return c, nil
		}
	}
	return class{}, fmt.Errorf("unknown estimator %q; %s", name, suggest(name, namesOf(registry()), "this release has"))
}

func (c class) blank() estimator.Model {
	return reflect.New(c.modelType.Elem()).Interface().(estimator.Model)
}

// fitSettings calls whichever method of the step's settings takes these targets. A transformer that learns from them
// also gives its cross-fitted output, and a vectoriser the rows that it has counted.
func (s step) fitSettings(ctx context.Context, x mat.Matrix, y targets, opts []data.FitOption) (estimator.Model, *data.Matrix, error) {
	opts = append(opts, data.WithClassNames(y.classes.Names))
	if target := y.forTransformer(); target != nil && s.learnsFromTarget() {
		return estimator.FitTransform(ctx, s.spec.Settings, x, append(opts, target))
	}
	if s.spec.TakesCorpus() {
		return estimator.FitTransform(ctx, s.spec.Settings, x, opts)
	}
	settings := reflect.ValueOf(s.spec.Settings)
	method, args := settings.MethodByName("Fit"), []any{ctx, x}
	switch multi := settings.MethodByName("FitMulti"); {
	case s.task == estimator.Classification:
		args = append(args, y.classes.Values)
	case s.takesSupervision() && y.classes.Values != nil:
		method, args = settings.MethodByName("FitSupervised"), append(args, y.partialLabels())
	case s.task == estimator.Regression && multi.IsValid():
		method, args = multi, append(args, y.values)
	case s.task == estimator.Regression:
		values, err := y.oneColumn()
		if err != nil {
			return nil, nil, err
		}
		args = append(args, values)
	}
	var in []reflect.Value
	for _, arg := range append(args, opts) {
		in = append(in, reflect.ValueOf(arg))
	}
	out := method.CallSlice(in)
	err, _ := out[1].Interface().(error)
	if err != nil && s.learnsFromTarget() && strings.Contains(err.Error(), "WithTarget") {
		err = usagef("%s needs --target, with one column to encode the categories by", s.name)
	}
	return out[0].Interface().(estimator.Model), nil, err
}
