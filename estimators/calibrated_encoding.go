package estimators

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/classes"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/calibrate"
	"github.com/gpuaccel/gpuaccel/internal/scorers"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// calibratedName is the model's name in files. It is permanent.
const calibratedName = "CalibratedClassifierCV"

// savedCalibration holds the members' own files one after another, and likewise a curve for each member and class.
type savedCalibration struct {
	params struct {
		Method   CalibrationMethod `json:"method"`
		Ensemble bool              `json:"ensemble"`
	}
	attributes struct {
		Decision bool `json:"decision_function"`
	}
	names                          schema.Names
	classes, fileSizes, curveSizes []int
	files                          []byte
	curves                         []float64
}

func (s *savedCalibration) contents() modelfile.Contents {
	return modelfile.Contents{Estimator: calibratedName, Params: &s.params, Attributes: &s.attributes, Names: &s.names, Arrays: []modelfile.Array{
		modelfile.BindInts("classes", &s.classes),
		modelfile.BindInts("estimator_sizes", &s.fileSizes), modelfile.BindInts("curve_sizes", &s.curveSizes),
		modelfile.Bind("curves", &s.curves), modelfile.Bind("estimators", &s.files),
	}}
}

// MarshalBinary returns the model, with each of its classifiers, in the format of docs/files.md.
func (m *CalibratedClassifierCVModel) MarshalBinary() ([]byte, error) { return m.marshalAt(0) }

// UnmarshalBinary loads what MarshalBinary returned into a new, zero model.
func (m *CalibratedClassifierCVModel) UnmarshalBinary(encoded []byte) error {
	return m.unmarshalAt(0, encoded)
}

func (m *CalibratedClassifierCVModel) marshalAt(depth int) (_ []byte, err error) {
	defer hostmemory.Guard().Recover(&err)
	saved, err := m.toSave(depth)
	if err != nil {
		return nil, fmt.Errorf("%s.MarshalBinary: %w", calibratedName, err)
	}
	return modelfile.Encode(saved.contents())
}

func (m *CalibratedClassifierCVModel) toSave(depth int) (*savedCalibration, error) {
	switch {
	case !m.isFitted():
		return nil, data.ErrNotFitted
	case depth >= maxNesting:
		return nil, errTooDeep
	}
	saved := &savedCalibration{classes: m.classes, names: estimator.NamesOf(m)}
	saved.params.Method, saved.params.Ensemble, saved.attributes.Decision = m.settings.Method, !m.settings.NoEnsemble, m.members[0].decision
	saved.names.Schema = nil // the members have it
	for _, member := range m.members {
		file, err := marshalAt(depth+1, member.model)
		if err != nil {
			return nil, err
		}
		// Load cannot be told the type of a classifier from outside the library, so such a file would never open.
		if saved.files == nil {
			if _, err := decode[Predictor[[]int]](depth+1, file); err != nil {
				return nil, fmt.Errorf("%w: only the library's own models can be saved inside a calibrated one, and a %T would not load (%w)", data.ErrInvalidInput, member.model, err)
			}
		}
		saved.files, saved.fileSizes = append(saved.files, file...), append(saved.fileSizes, len(file))
		for _, curve := range member.curves {
			saved.curves, saved.curveSizes = append(saved.curves, curve...), append(saved.curveSizes, len(curve))
		}
	}
	return saved, nil
}

func (m *CalibratedClassifierCVModel) unmarshalAt(depth int, encoded []byte) (err error) {
	defer hostmemory.Guard().Recover(&err)
	var saved savedCalibration
	var loaded *CalibratedClassifierCVModel
	switch {
	case m == nil || m.isFitted():
		err = errors.New("the model is nil or already fitted, and models never change")
	case depth >= maxNesting:
		err = fmt.Errorf("%w: %w", ErrDamagedFile, errTooDeep)
	default:
		if err = modelfile.Decode(encoded, saved.contents()); err == nil {
			loaded, err = saved.restore(depth)
		}
	}
	if err != nil {
		return fmt.Errorf("%s.UnmarshalBinary: %w", calibratedName, err)
	}
	*m = *loaded
	return nil
}

func (s *savedCalibration) restore(depth int) (*CalibratedClassifierCVModel, error) {
	m := &CalibratedClassifierCVModel{classes: s.classes}
	m.settings.Method, m.settings.NoEnsemble = s.params.Method, !s.params.Ensemble
	files, filesFit := cutInto(s.files, s.fileSizes)
	curves, curvesFit := cutInto(s.curves, s.curveSizes)
	switch {
	case m.settings.Method != SigmoidCalibration && m.settings.Method != IsotonicCalibration:
		return nil, fmt.Errorf("%w: its method is %.40q", ErrDamagedFile, m.settings.Method)
	case len(m.classes) < 2 || !classes.AreIncreasing(m.classes):
		return nil, fmt.Errorf("%w: it needs at least 2 classes, in increasing order", ErrDamagedFile)
	case !filesFit || !curvesFit || len(files) == 0 || len(curves) != len(files)*len(m.classes):
		return nil, fmt.Errorf("%w: the sizes of its classifiers and curves do not match their data", ErrDamagedFile)
	}
	for i, file := range files {
		model, err := decode[Predictor[[]int]](depth+1, file)
		if err != nil {
			return nil, fmt.Errorf("its classifier %d: %w", i, err)
		}
		member := m.newMember(model, s.attributes.Decision)
		copy(member.curves, curves[i*len(m.classes):])
		m.members = append(m.members, member)
	}
	m.learnInput()
	if err := cmp.Or(m.check(), estimator.AddNames(m, s.names)); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamagedFile, err)
	}
	return m, nil
}

// cutInto reports whether parts of these sizes use up the values exactly.
func cutInto[E any](values []E, sizes []int) (parts [][]E, fits bool) {
	for _, size := range sizes {
		if size < 0 || size > len(values) {
			return nil, false
		}
		parts, values = append(parts, values[:size:size]), values[size:]
	}
	return parts, len(values) == 0
}

// check makes sure that the members, whether fitted or loaded, suit their curves and the model's classes.
func (m *CalibratedClassifierCVModel) check() error {
	for _, member := range m.members {
		own := scorers.ClassesOf(member.model)
		if len(own) < 2 || len(own) > len(m.classes) || slices.Contains(scorers.Columns(own, m.classes), -1) {
			return fmt.Errorf("%w: a %T must have at least 2 classes, and only those of y", data.ErrInvalidInput, member.model)
		}
		for class, curve := range member.curves {
			switch {
			case len(curve) == 0:
			case !valid.Finite(curve...):
				return valid.ErrOverflow
			case !m.needsCurve(member, class), m.settings.Method == SigmoidCalibration && len(curve) != 2, m.settings.Method == IsotonicCalibration && !calibrate.Isotonic(curve).IsValid():
				return fmt.Errorf("the curve of class %d is malformed", m.classes[class])
			}
		}
	}
	return nil
}
