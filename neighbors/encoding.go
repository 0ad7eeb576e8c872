package neighbors

import (
	"errors"
	"slices"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
)

// saved is what the files of every model hold. The names in a file are permanent.
type saved struct {
	params     settings
	attributes struct {
		Placement modelfile.Placement `json:"placement"`
	}
	rows matrix.Host
}

func (s *saved) contents(name string, targets []modelfile.Array) modelfile.Contents {
	return modelfile.Contents{Estimator: name, Params: &s.params, Attributes: &s.attributes, Arrays: append(modelfile.BindRows(&s.rows), targets...)}
}

func (t *training) marshal(targets ...modelfile.Array) ([]byte, error) {
	return ifFitted(t, "MarshalBinary", func(string) ([]byte, error) {
		s := saved{params: t.settings, rows: t.corpus.Rows.OnHost()}
		s.attributes.Placement = modelfile.Placement(t.placement)
		return modelfile.Encode(s.contents(t.name, targets))
	})
}

// unmarshal decodes a file for a model that must still be zero. For one that predicts, checkTargets
// checks what was read into targets.
func unmarshal(name string, zero bool, encoded []byte, checkTargets func(rows int) error, targets ...modelfile.Array) (t training, err error) {
	var s saved
	err = modelfile.Load(zero, encoded, s.contents(name, targets), func() error {
		resolved, metric, err := s.params.resolve()
		switch {
		case err != nil:
		case resolved != s.params || (resolved.Weights == "") != (checkTargets == nil):
			err = errors.New("a setting is missing")
		default:
			err = modelfile.RestoreRows(&s.rows)
		}
		if err == nil && checkTargets != nil {
			err = errors.Join(checkTargets(s.rows.Rows), checkCount("NNeighbors", resolved.NNeighbors, s.rows.Rows))
		}
		if err == nil {
			t = training{name, resolved, backend.NewCorpus(matrix.OnHost(s.rows), metric), accel.Placement(s.attributes.Placement)}
		}
		return err
	})
	return t, err
}

// MarshalBinary returns the model, with its training rows, in the format of docs/files.md.
func (m *NearestNeighborsModel) MarshalBinary() ([]byte, error) { return m.shared().marshal() }

// UnmarshalBinary loads what MarshalBinary returned into a new, zero model. It refuses a fitted one,
// which others may be using. After an error the model is as it was.
func (m *NearestNeighborsModel) UnmarshalBinary(encoded []byte) error {
	t, err := unmarshal("NearestNeighbors", m != nil && m.corpus == nil, encoded, nil)
	if err == nil {
		m.training = t
	}
	return err
}

// MarshalBinary is as [NearestNeighborsModel.MarshalBinary].
func (m *KNeighborsClassifierModel) MarshalBinary() ([]byte, error) {
	m = m.orZero()
	classes := make([]int64, len(m.classes))
	for i, class := range m.classes {
		classes[i] = int64(class)
	}
	return m.marshal(modelfile.Bind("classes", &classes), modelfile.Bind("y", &m.codes))
}

// UnmarshalBinary is as [NearestNeighborsModel.UnmarshalBinary].
func (m *KNeighborsClassifierModel) UnmarshalBinary(encoded []byte) error {
	var classes []int64
	var v voters
	t, err := unmarshal("KNeighborsClassifier", m != nil && m.corpus == nil, encoded, func(rows int) error {
		for i, class := range classes {
			if v.classes = append(v.classes, int(class)); int64(int(class)) != class || i > 0 && class <= classes[i-1] {
				return errors.New("its classes are not increasing integers")
			}
		}
		if len(classes) > rows || slices.ContainsFunc(v.codes, func(code int32) bool { return code < 0 || int(code) >= len(classes) }) {
			return errors.New("its labels do not fit its classes")
		}
		return checkTargets(len(v.codes), rows)
	}, modelfile.Bind("classes", &classes), modelfile.Bind("y", &v.codes))
	if err == nil {
		*m = KNeighborsClassifierModel{t, v}
	}
	return err
}

// MarshalBinary is as [NearestNeighborsModel.MarshalBinary].
func (m *KNeighborsRegressorModel) MarshalBinary() ([]byte, error) {
	m = m.orZero()
	return m.marshal(modelfile.Bind("y", &m.values, new(m.NSamplesFit()), &m.cols))
}

// UnmarshalBinary is as [NearestNeighborsModel.UnmarshalBinary].
func (m *KNeighborsRegressorModel) UnmarshalBinary(encoded []byte) error {
	y := targets{cols: 1}
	check := func(rows int) error { return y.check(rows) } //nolint:gocritic // y.check would copy y before it is filled
	t, err := unmarshal("KNeighborsRegressor", m != nil && m.corpus == nil, encoded, check, modelfile.Bind("y", &y.values, new(0), &y.cols))
	if err == nil {
		*m = KNeighborsRegressorModel{t, y}
	}
	return err
}
