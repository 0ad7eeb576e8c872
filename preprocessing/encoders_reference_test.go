package preprocessing_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/transformertest"
	"github.com/gpuaccel/gpuaccel/preprocessing"
)

// encoderParams is the parameters of every encoder's cases.
type encoderParams struct {
	Categories          [][]category
	Drop                preprocessing.DropPolicy
	HandleUnknown       preprocessing.UnknownPolicy `json:"handle_unknown"`
	MinFrequency        float64                     `json:"min_frequency"`
	MaxCategories       int                         `json:"max_categories"`
	UnknownValue        *int                        `json:"unknown_value"`
	EncodedMissingValue *int                        `json:"encoded_missing_value"`
	TargetType          preprocessing.TargetType    `json:"target_type"`
	Smooth              *float64
	CV                  int
	NegLabel            int  `json:"neg_label"`
	PosLabel            *int `json:"pos_label"`
}

// category is a string, a number or null, as text.
type category string

func (c *category) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(text, (*string)(c)) != nil {
		*c = category(text)
	}
	return nil
}

func (p encoderParams) lists() (lists [][]string) {
	for _, list := range p.Categories {
		lists = append(lists, cellsAt(firstRows(len(list)), func(i int) string { return string(list[i]) }))
	}
	return lists
}

// cellTexts spells a table row by row.
func cellTexts(x *data.Matrix) (texts []string) {
	rows, _ := x.Dims()
	for row := range rows {
		for col, f := range x.Schema() {
			switch v := x.At(row, col); {
			case math.IsNaN(v):
				texts = append(texts, "")
			case f.Kind == data.Category:
				texts = append(texts, f.Categories[int(v)])
			default:
				texts = append(texts, fmt.Sprint(v))
			}
		}
	}
	return texts
}

type invertible interface {
	InverseTransform(context.Context, mat.Matrix) (*data.Matrix, error)
}

// encoderReference adds the attribute "inverse", which is InverseTransform of the case's Transform.
func encoderReference[M any, P transformertest.Model[M]](t *testing.T, file string, settings func(encoderParams) transformertest.Settings[P], attributes func(P) map[string]any) {
	var current reference.TableCase
	var test *testing.T
	transformertest.Reference(t, file, func(t *testing.T, c reference.TableCase) transformertest.Settings[P] {
		var p encoderParams
		c.Decode(t, &p)
		current, test = c, t
		return settings(p)
	}, func(m P) map[string]any {
		found := attributes(m)
		if m, ok := any(m).(invertible); ok {
			decoded, err := m.InverseTransform(gputest.CPU(test), current.Transform.Matrix(test))
			require.NoError(test, err)
			found["inverse"] = cellTexts(decoded)
		}
		return found
	})
}

func TestOneHotEncoderReference(t *testing.T) {
	encoderReference(t, "one_hot_encoder.json", func(p encoderParams) transformertest.Settings[*preprocessing.OneHotEncoderModel] {
		return preprocessing.OneHotEncoder{Categories: p.lists(), Drop: p.Drop, HandleUnknown: p.HandleUnknown, MinFrequency: p.MinFrequency, MaxCategories: p.MaxCategories}
	}, func(m *preprocessing.OneHotEncoderModel) map[string]any {
		return map[string]any{"categories": m.Categories(), "infrequent_categories": m.InfrequentCategories()}
	})
}

func TestOrdinalEncoderReference(t *testing.T) {
	encoderReference(t, "ordinal_encoder.json", func(p encoderParams) transformertest.Settings[*preprocessing.OrdinalEncoderModel] {
		return preprocessing.OrdinalEncoder{
			Categories: p.lists(), HandleUnknown: p.HandleUnknown, UnknownValue: p.UnknownValue, EncodedMissingValue: p.EncodedMissingValue,
			MinFrequency: p.MinFrequency, MaxCategories: p.MaxCategories,
		}
	}, func(m *preprocessing.OrdinalEncoderModel) map[string]any {
		return map[string]any{"categories": m.Categories(), "infrequent_categories": m.InfrequentCategories()}
	})
}

func TestTargetEncoderReference(t *testing.T) {
	encoderReference(t, "target_encoder.json", func(p encoderParams) transformertest.Settings[*preprocessing.TargetEncoderModel] {
		return preprocessing.TargetEncoder{Categories: p.lists(), TargetType: p.TargetType, Smooth: p.Smooth, CV: p.CV, NoShuffle: true}
	}, func(m *preprocessing.TargetEncoderModel) map[string]any {
		return map[string]any{"categories": m.Categories(), "encodings": m.Encodings(), "target_mean": m.TargetMean()}
	})
}

func TestLabelEncoderReference(t *testing.T) {
	encoderReference(t, "label_encoder.json", func(encoderParams) transformertest.Settings[*preprocessing.LabelEncoderModel] {
		return preprocessing.LabelEncoder{}
	}, func(m *preprocessing.LabelEncoderModel) map[string]any {
		return map[string]any{"classes": m.ClassNames()}
	})
}

func TestLabelBinarizerReference(t *testing.T) {
	encoderReference(t, "label_binarizer.json", func(p encoderParams) transformertest.Settings[*preprocessing.LabelBinarizerModel] {
		return preprocessing.LabelBinarizer{NegLabel: p.NegLabel, PosLabel: p.PosLabel}
	}, func(m *preprocessing.LabelBinarizerModel) map[string]any {
		return map[string]any{"classes": m.ClassNames()}
	})
}

func TestTableVectorizerReference(t *testing.T) {
	encoderReference(t, "table_vectorizer.json", func(p encoderParams) transformertest.Settings[*preprocessing.TableVectorizerModel] {
		return preprocessing.TableVectorizer{MaxCategories: p.MaxCategories}
	}, nil)
}
