package estimators

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/record"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// RecordModel answers for one record at a time. A record gives its values by column name: it is a map with strings for
// keys, such as encoding/json decodes, or a struct or a pointer to one, whose keys are those that encoding/json would
// give it. docs/serving.md lists the values that it may hold. A RecordModel never changes, and is safe for concurrent use.
//
// A record must have a key for each column that the model uses, so that a misspelt one is an error. Other keys are
// ignored, and nil is a missing value. An error about a value is a [*data.ColumnError] that names its key.
type RecordModel struct {
	_          [0]func()
	final      any    // the step that gives the answers
	joint      *joint // nil unless the model is a pipeline
	reader     *record.Reader
	takes      *schema.Schema
	needsText  bool           // a later step may know a category that the first does not
	outputs    int            // of Transform
	classNames []string       // by label
	classes    []string       // the text of each column of the probabilities
	explained  []schema.Field // the final step's input, if it has contributions
}

// Prediction is a model's answer for one record. The fields that its task does not have are zero. Its JSON
// leaves those out, apart from the label.
type Prediction struct {
	_ [0]func()
	// Label is the class or the cluster. An outlier detector gives -1 for an outlier, and otherwise 1.
	Label int `json:"label"`
	// ClassName is the label's text if the model has class names, and otherwise the label in decimal.
	ClassName string `json:"class_name,omitzero"`
	// Probabilities has the probability of each class, or of each component of a mixture, by its text as in ClassName.
	Probabilities map[string]float64 `json:"probabilities,omitzero"`
	// Values is a regressor's prediction for each of its targets.
	Values []float64 `json:"values,omitzero"`
	// Score is ScoreSamples: an outlier detector's score, or a density model's log density. It is lower for a more unusual record.
	// Where the density is zero it is -math.MaxFloat64, since JSON has no infinity.
	Score float64 `json:"score,omitzero"`
}

// NewRecordModel prepares a model or a pipeline that was fitted to named columns. A record may lack the optional keys,
// whose values are then missing; the model's FeatureNamesIn lists them all. A model that can answer for no new row,
// as DBSCAN cannot, is an error.
func NewRecordModel(model any, optional ...string) (_ *RecordModel, err error) {
	defer hostmemory.Guard().Recover(&err)
	if err := checkFitted("given", model); err != nil {
		return nil, fmt.Errorf("NewRecordModel: %w", err)
	}
	names := namesOf(model)
	m := &RecordModel{final: finalStep(model), joint: jointOf(model), takes: names.Schema, classNames: names.Classes}
	m.reader, err = record.NewReader(m.takes, optional)
	if err = cmp.Or(checkAnswers(m.final), err); err != nil {
		return nil, fmt.Errorf("NewRecordModel: %w", err)
	}
	m.outputs, _ = outputOf(model)
	m.needsText = recodes(model)
	if _, ok := m.final.(explainer); ok {
		m.explained = finalFields(model)
	}
	if classifier, ok := m.final.(interface{ Classes() []int }); ok {
		for _, label := range classifier.Classes() {
			m.classes = append(m.classes, m.classText(label))
		}
	}
	if mixture, ok := m.final.(interface {
		probabilityPredictor
		NComponents() int
	}); ok && m.classes == nil {
		for component := range mixture.NComponents() {
			m.classes = append(m.classes, m.classText(component))
		}
	}
	return m, nil
}

// checkAnswers refuses a final step that would fail on every record, so that a service learns it when it starts.
func checkAnswers(final any) error {
	if scorer, ok := final.(rowScorer); ok && estimator.IsOwn(final) {
		// A setting that rules out new rows, such as LocalOutlierFactor's Novelty, is reported before the row is read.
		_, err := scorer.ScoreSamplesRow(nil)
		if setting, ok := errors.AsType[*data.SettingError](err); ok {
			return fmt.Errorf("%s: %w", ownSpec(final).Name, setting)
		}
	}
	switch final.(type) {
	case Predictor[[]int], Predictor[[]float64], Transformer, sampleScorer, rowPredictor[int], rowPredictor[float64]:
		return nil
	default:
		return valid.Unsupported(fmt.Sprintf("%v: a %T has no Predict, Transform or ScoreSamples to answer a record with", data.ErrInvalidInput, final))
	}
}

func (m *RecordModel) classText(label int) string {
	if label >= 0 && label < len(m.classNames) {
		return m.classNames[label]
	}
	return strconv.Itoa(label)
}

// Predict returns the class and its probabilities, the cluster, the values, the outlier score or the log density for one record.
// It uses the row methods, on the calling goroutine. Only where they cannot answer does it make a call of one row, under ctx.
func (m *RecordModel) Predict(ctx context.Context, record any) (Prediction, error) {
	if _, ok := query.OrZero(m).final.(estimator.DensityModel); ok {
		return answer(ctx, m, "Predict", record, m.densityOfRow, m.densityOfMatrix)
	}
	return answer(ctx, m, "Predict", record, m.predictRow, m.predictMatrix)
}

// Transform returns a transformer's output for one record, and is otherwise as Predict.
func (m *RecordModel) Transform(ctx context.Context, record any) ([]float64, error) {
	return answer(ctx, m, "Transform", record, m.transformRow, m.transformMatrix)
}

// answer reads a record, and gives it to the final step by ofRow, or else by ofMatrix.
func answer[R any](ctx context.Context, m *RecordModel, method string, record any,
	ofRow func([]float64) (R, error), ofMatrix func(context.Context, *Matrix) (R, error),
) (result R, err error) {
	var row []float64
	var unseen map[int]string
	switch {
	case m == nil || m.reader == nil:
		err = data.ErrNotFitted
	case ctx == nil:
		err = valid.ErrNilContext
	default:
		if err = ctx.Err(); err == nil {
			row, unseen, err = m.reader.Read(record)
		}
	}
	switch {
	case err != nil:
	case m.takes.HasText(): // which a row cannot hold. One document is too little for a GPU
		ctx, err = accel.WithMode(ctx, accel.CPUOnly), errors.ErrUnsupported
	case m.joint == nil:
		result, err = ofRow(row)
		err = query.ExplainRow(err, m.takes)
	default:
		err = throughRow(m.joint, row, func(x []float64) (err error) {
			result, err = ofRow(x)
			return err
		})
	}
	// Only a matrix has the text of an unseen category, for a later step to look up, or for an encoder's error to quote.
	if errors.Is(err, errors.ErrUnsupported) || unseen != nil && (err != nil || m.needsText) {
		err = throughMatrix(ctx, m.joint, m.asMatrix(row, unseen), func(x *Matrix) (err error) {
			result, err = ofMatrix(ctx, x)
			return err
		})
	}
	if err != nil {
		return *new(R), fmt.Errorf("RecordModel.%s: %w", method, m.aboutTheKey(err))
	}
	return result, nil
}

// throughMatrix is throughRow for a matrix. j may be nil.
func throughMatrix(ctx context.Context, j *joint, x *Matrix, use func(*Matrix) error) error {
	if j == nil {
		return use(x)
	}
	return withTransformed(ctx, j.first.(Transformer), x, func(between *Matrix) error {
		return j.handOver(ctx, x, between, func(between *Matrix) error { return throughMatrix(ctx, j.next, between, use) })
	})
}

func (m *RecordModel) asMatrix(row []float64, unseen map[int]string) *Matrix {
	fields := slices.Clone(m.takes.Fields)
	for i, text := range unseen {
		fields[i].Categories = append(slices.Clip(fields[i].Categories), text)
	}
	return matrix.WithSchema(matrix.Wrap[Matrix](matrix.OnHost(matrix.HostOf(1, len(row), len(row), row))), m.takes.With(fields))
}

// aboutTheKey rewords an error about a column for the sender of a record, to whom steps and row numbers mean nothing.
func (m *RecordModel) aboutTheKey(err error) error {
	bad, ok := errors.AsType[*data.ColumnError](err)
	if !ok {
		return err
	}
	problem := bad.Problem
	if unprepared, ok := errors.AsType[*query.UnpreparedError](err); ok {
		problem = unprepared.Fault + ", which this model cannot take"
	}
	// After a ColumnTransformer, a column's name is its key with prefixes.
	keys := m.takes.Names()
	for key, more := bad.Column, true; more; _, key, more = strings.Cut(key, "__") {
		if slices.Contains(keys, key) {
			return &data.ColumnError{Column: key, Row: -1, Problem: problem}
		}
	}
	return &data.ColumnError{Column: bad.Column, Row: -1, Problem: problem}
}
