package estimators

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/catalog"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/sys/atomicfile"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Why a model file cannot be read. Errors from [Load] and from UnmarshalBinary match one with [errors.Is].
var (
	ErrNotAModelFile = errForeign
	ErrTruncatedFile = errTruncated
	ErrDamagedFile   = errDamaged
	ErrNewerFile     = errNewer
)

// These are defined where they arise. The aliases keep internal names out of go doc.
var errForeign, errTruncated, errDamaged, errNewer = modelfile.ErrForeign, modelfile.ErrTruncated, modelfile.ErrDamaged, modelfile.ErrNewer

// Save writes a model or a pipeline to a file, which any build on any machine can load. The path holds
// either the whole file or what it held before.
func Save(path string, model encoding.BinaryMarshaler) error {
	encoded, err := marshalAt(0, model)
	if err == nil {
		err = atomicfile.Write(path, func(w io.Writer) error {
			_, err := w.Write(encoded)
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("Save: %w", err)
	}
	return nil
}

// Load reads a file that [Save] or the command wrote. M is the model's type, or any interface that it
// satisfies:
//
//	model, err := estimators.Load[*estimators.KMeansModel](path)
//	classifier, err := estimators.Load[estimators.Predictor[[]int]](path)
//	whatever, err := estimators.Load[estimators.Model](path)
//
// A model of your own loads only by its type, through its UnmarshalBinary, and so does a pipeline that holds one.
func Load[M any](path string) (model M, err error) {
	file, err := os.Open(path)
	if err != nil {
		return model, fmt.Errorf("Load: %w", err)
	}
	defer file.Close()
	var encoded []byte
	if isThirdParty[M]() {
		encoded, err = hostmemory.ReadAll(file, hostmemory.SizeOf(file))
	} else {
		encoded, _, err = modelfile.Read(file)
	}
	if err == nil {
		model, err = decode[M](0, encoded)
	}
	if errors.Is(err, ErrNotAModelFile) {
		return model, fmt.Errorf("Load %s: %w; package ensemble/importer reads those of XGBoost and LightGBM", path, err)
	}
	if err != nil {
		return model, fmt.Errorf("Load %s: %w", path, err)
	}
	return model, nil
}

// isThirdParty reports whether M is a model from outside the library, whose file may be in any format.
func isThirdParty[M any]() bool { return isThirdPartyType(reflect.TypeFor[M]()) }

func isThirdPartyType(wanted reflect.Type) bool {
	if wanted.Kind() != reflect.Pointer || !wanted.Implements(reflect.TypeFor[encoding.BinaryUnmarshaler]()) {
		return false
	}
	// The type decides, not its methods: a third party's type may embed one of the library's models.
	isPipeline := wanted.Elem().PkgPath() == reflect.TypeFor[KFold]().PkgPath()
	return !isPipeline && !slices.ContainsFunc(catalog.All(), func(m estimator.Model) bool { return reflect.TypeOf(m) == wanted })
}

func decode[M any](depth int, encoded []byte) (none M, err error) {
	defer hostmemory.Guard().Recover(&err)
	var blank any
	if wanted := reflect.TypeFor[M](); wanted.Kind() == reflect.Pointer {
		blank = reflect.New(wanted.Elem()).Interface()
	} else if blank, err = blankFor(encoded); err != nil {
		return none, err
	}
	model, ok := blank.(M)
	if !ok {
		return none, fmt.Errorf("%w: the file holds a %T, which is not a %v", data.ErrInvalidInput, blank, reflect.TypeFor[M]())
	}
	switch blank := blank.(type) {
	case nestable:
		err = blank.unmarshalAt(depth, encoded)
	case encoding.BinaryUnmarshaler:
		err = blank.UnmarshalBinary(encoded)
	default:
		err = fmt.Errorf("%w: a %T is not a model", data.ErrInvalidInput, blank)
	}
	if err != nil {
		return none, err
	}
	return model, nil
}

// blankFor returns a zero model of the type that a file holds.
func blankFor(encoded []byte) (Model, error) {
	_, name, err := modelfile.Read(bytes.NewReader(encoded))
	switch {
	case err != nil:
		return nil, err
	case name == pipelineName:
		return new(PipelineModel[Transformer, Model]), nil
	case name == classifierName:
		return new(SupervisedPipelineModel[[]int, Transformer, Predictor[[]int]]), nil
	case name == regressorName:
		return new(SupervisedPipelineModel[[]float64, Transformer, Predictor[[]float64]]), nil
	case name == columnTransformerName:
		return new(ColumnTransformerModel), nil
	case name == calibratedName:
		return new(CalibratedClassifierCVModel), nil
	default:
		return catalog.New(name)
	}
}
