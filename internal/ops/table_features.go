package ops

import (
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// Feature is Width adjacent outputs that are computed from one row. Every imputer, encoder and scaler of tables is a
// list of them, so that one pass serves any mixture.
type Feature struct {
	Kind FeatureKind
	Operand
	Width int // 1, but for Lookup and OneHot

	Fill, Origin, Scale, Offset, Low, High float64 // of Scaled

	Keys    Keys      // of Lookup and OneHot
	Table   []float64 // likewise. Refused in it makes a value an error
	Factors []int     // of Product
}

// FeatureKind is how a feature is computed.
type FeatureKind int

// The kinds of feature.
const (
	// Scaled is fma(x - Origin, Scale, Offset), clamped between Low and High. A missing x is Fill, which may be NaN.
	Scaled FeatureKind = iota
	// IsMissing is 1 or 0.
	IsMissing
	// Lookup is the entry for the value's slot in Table, which is slots x Width, or groups x slots x Width in a pass with groups.
	Lookup
	// OneHot is zeros, but for a 1 at the position that Table has for the value's slot, unless that is -1.
	OneHot
	// Product multiplies the columns Factors from left to right, and is 1 without any. A missing factor is an error.
	Product
)

// Refused is the entry of a Feature's Table for a value that has no encoding.
var Refused = math.Inf(1)

// Copy returns the feature that is an operand as it is.
func Copy(o Operand) Feature {
	return Feature{Operand: o, Width: 1, Fill: math.NaN(), Scale: 1, Low: math.Inf(-1), High: math.Inf(1)}
}

// Outputs returns the number of columns that the features make.
func Outputs(features []Feature) (outputs int) {
	for i := range features {
		outputs += features[i].Width
	}
	return outputs
}

// MapRow fills dst with the features of the row x, which it must not overlap. It allocates only to fail. The error is a
// [data.ValueError] for a value that is not [valid.Usable] or is [Refused], and otherwise [valid.ErrOverflow].
func MapRow[T matrix.Float](dst, x []T, features []Feature, group int) error {
	for i := range features {
		f := &features[i]
		out := dst[:f.Width]
		if dst = dst[f.Width:]; f.Kind == Product {
			if err := multiply(out, x, f.Factors); err != nil {
				return err
			}
			continue
		}
		raw := Read(&f.Operand, x[f.Col])
		if math.Abs(raw) > valid.MaxMagnitude {
			return badValue(f.Col, raw)
		}
		switch v := f.Part.Of(raw); f.Kind {
		case Scaled:
			if math.IsNaN(v) {
				v = f.Fill
			}
			if v = math.FMA(v-f.Origin, f.Scale, f.Offset); v < f.Low {
				v = f.Low
			} else if v > f.High {
				v = f.High
			}
			if out[0] = T(v); math.Abs(float64(out[0])) > math.MaxFloat64 {
				return valid.ErrOverflow
			}
		case IsMissing:
			if out[0] = 0; math.IsNaN(v) {
				out[0] = 1
			}
		case Lookup:
			for j, entry := range f.Table[(group*f.Keys.Slots()+f.Keys.Slot(v))*f.Width:][:f.Width] {
				if out[j] = T(entry); entry == Refused {
					return badValue(f.Col, raw)
				} else if math.Abs(float64(out[j])) > math.MaxFloat64 {
					return valid.ErrOverflow
				}
			}
		default:
			clear(out)
			if position := f.Table[f.Keys.Slot(v)]; position == Refused {
				return badValue(f.Col, raw)
			} else if position >= 0 {
				out[int(position)] = 1
			}
		}
	}
	return nil
}

func multiply[T matrix.Float](out, x []T, factors []int) error {
	product := 1.0
	for _, col := range factors {
		v := float64(x[col])
		if !valid.Usable(v) {
			return badValue(col, v)
		}
		product *= v
	}
	if out[0] = T(product); !valid.Finite(float64(out[0])) {
		return valid.ErrOverflow
	}
	return nil
}

// CheckOperands returns the error of [Table.Summarize] for one row, or nil.
func CheckOperands[T matrix.Float](x []T, operands []Operand) error {
	for _, o := range operands {
		if v := Read(&o, x[o.Col]); math.Abs(v) > valid.MaxMagnitude {
			return badValue(o.Col, v)
		}
	}
	return nil
}

// AtRow sets the row of an error from MapRow or CheckOperands.
func AtRow(err error, row int) error {
	if bad, ok := err.(*data.ValueError); ok { //nolint:errorlint // those functions wrap nothing
		bad.Row = row
	}
	return err
}

func badValue(col int, v float64) error { return &data.ValueError{Input: "X", Col: col, Value: v} }
