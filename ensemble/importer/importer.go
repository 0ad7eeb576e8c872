// Package importer reads the models that XGBoost saves as JSON or UBJSON, and that LightGBM saves as text. They then predict,
// explain, save and load as the other models of package ensemble do. docs/importing.md is its manual.
package importer

import (
	"context"
	"fmt"
	"io"
	"reflect"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/ensemble"
	"github.com/gpuaccel/gpuaccel/ensemble/importer/internal/draft"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Options say what a file cannot. The zero value suits most.
type Options struct {
	_ [0]func()
	// Iterations keeps only the first so many boosting rounds. Zero keeps those that predict used in the object that saved the
	// file: up to best_iteration for XGBoost's scikit-learn estimators, and otherwise all.
	Iterations int
	// Categories, unless it is nil, replaces all the names of categories in the file. For a column it has the text of
	// each code, from 0. A key is a column's name, or its position if the model has no names. Other columns take numbers.
	Categories map[string][]string
	// ClassNames is the text of each of a classifier's outputs, in order, which most files lack. It is classes_ in
	// Python: that of the LabelEncoder that made XGBoost's labels, or of the LGBMClassifier. The labels are then 0, 1 and so on.
	ClassNames []string
}

// Read reads a model of either library, which may be gzipped. M is *[ensemble.ImportedClassifierModel],
// *[ensemble.ImportedRegressorModel], or any interface that the file's model satisfies:
//
//	classifier, err := importer.Read[*ensemble.ImportedClassifierModel](ctx, file, importer.Options{})
//	either, err := importer.Read[estimators.Model](ctx, file, importer.Options{})
//
// An error about the content matches [data.ErrInvalidInput]. If the model is sound, but has a feature that cannot be
// honoured, it also matches [errors.ErrUnsupported].
func Read[M any](ctx context.Context, r io.Reader, options Options) (model M, err error) {
	either, err := read(ctx, r, options)
	if err != nil {
		return model, fmt.Errorf("importer.Read: %w", err)
	}
	model, ok := either.(M)
	if !ok {
		return model, fmt.Errorf("importer.Read: %w: the file holds a %T, which is not a %v", data.ErrInvalidInput, either, reflect.TypeFor[M]())
	}
	return model, nil
}

func read(ctx context.Context, r io.Reader, options Options) (estimator.Model, error) {
	switch {
	case ctx == nil:
		return nil, valid.ErrNilContext
	case r == nil:
		return nil, fmt.Errorf("%w: the reader is nil", data.ErrInvalidInput)
	case options.Iterations < 0:
		return nil, &data.SettingError{Field: "Iterations", Value: options.Iterations, Want: "at least 0"}
	}
	content, err := hostmemory.ReadAll(r, hostmemory.SizeOf(r))
	if err != nil {
		return nil, err
	}
	model, err := decode(ctx, content, draft.Options{Iterations: options.Iterations, Categories: options.Categories, ClassNames: options.ClassNames})
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, contentError{err}
	default:
		return model, nil
	}
}

func decode(ctx context.Context, content []byte, options draft.Options) (_ estimator.Model, err error) {
	defer hostmemory.Guard().Recover(&err)
	d, err := parse(ctx, content, options)
	if err != nil {
		return nil, err
	}
	finished, names, err := d.Finish(options)
	if err != nil {
		return nil, err
	}
	var model estimator.Model = new(ensemble.ImportedRegressorModel)
	if finished.Classes != nil {
		model = new(ensemble.ImportedClassifierModel)
	}
	if err := estimator.Describe(model).Adopt(finished); err != nil {
		return nil, draft.Damagedf("%w", err)
	}
	return model, estimator.AddNames(model, names)
}

// contentError is a file that cannot be imported.
type contentError struct{ error }

func (e contentError) Unwrap() []error { return []error{e.error, data.ErrInvalidInput} }
