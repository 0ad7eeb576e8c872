// Package preprocessing rescales columns and rows, fills in missing values and encodes categories, with the names,
// defaults and meanings of scikit-learn's sklearn.preprocessing and sklearn.impute. It computes in float64 whatever the input.
//
//   - [TableVectorizer] turns a whole table into numbers, and chooses each column's treatment. Start there.
//   - [StandardScaler], [MinMaxScaler], [MaxAbsScaler] and [RobustScaler] rescale columns, and [Normalizer] rows.
//   - [SimpleImputer] fills in missing values.
//   - [OneHotEncoder], [OrdinalEncoder] and [TargetEncoder] encode categories, and [LabelEncoder] and [LabelBinarizer] a target.
//   - [PolynomialFeatures] adds products of columns.
//
// Package estimators joins them to a model, with Pipe, PipeSupervised and ColumnTransformer.
package preprocessing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// scaling is what every scaler's model is: an affine map of each column, and its inverse.
type scaling struct {
	fitted
	samples           float64
	forward, backward ops.Scaling
	// fillsZeros is whether the settings shift the columns, so that sparse rows must be made dense. It is the same for any data,
	// so that the layout of a result is too.
	fillsZeros bool
}

// prepare sets each column's map to offset + (x - origin) span / width.
func (m *scaling) prepare(origin, widths []float64, offset, span float64) error {
	scales, inverses, offsets := hostmemory.Make[float64](m.cols), hostmemory.Make[float64](m.cols), hostmemory.Make[float64](m.cols)
	for col, width := range widths {
		scales[col], inverses[col], offsets[col] = span/width, width/span, offset
	}
	m.forward = ops.Scaling{Origin: origin, Scale: scales, Offset: offsets, Low: math.Inf(-1), High: math.Inf(1)}
	m.backward = ops.Scaling{Origin: offsets, Scale: inverses, Offset: origin, Low: math.Inf(-1), High: math.Inf(1)}
	if !valid.Finite(scales...) || !valid.Finite(inverses...) || !valid.Finite(m.samples) {
		return valid.ErrOverflow
	}
	return estimator.CheckVector("samples seen", []float64{m.samples}, 1, 0)
}

// prepareCentred sets each column's map to (x - center) / scale. A nil scale is ones.
func (m *scaling) prepareCentred(center, scale []float64, leaveCenter bool) error {
	if m.fillsZeros = !leaveCenter; leaveCenter {
		center = hostmemory.Make[float64](m.cols)
	}
	if scale == nil {
		scale = slices.Repeat([]float64{1}, m.cols)
	}
	return m.prepare(center, scale, 0, 1)
}

// NSamplesSeen returns the number of training rows, or the sum of their weights, over all ranks. It is 0
// for a model that was fitted elsewhere.
func (m *scaling) NSamplesSeen() float64 { return m.samples }

// FeatureNamesOut returns the name of each column of the result, which is that of the input. Columns that had none are
// called x0, x1 and so on.
func (m *scaling) FeatureNamesOut() []string { return m.takes().Schema().ColumnNames(m.cols) }

// Transform returns the rescaled rows of x, with its names and in its precision. A missing value stays NaN. Sparse rows stay
// sparse unless the scaler shifts its columns, as centring does. If x is a device matrix and the call runs on the GPU,
// so is the result, and the caller closes it.
func (m *scaling) Transform(ctx context.Context, method string, x mat.Matrix) (*data.Matrix, error) {
	return m.transform(ctx, method, x, &m.forward)
}

// InverseTransform undoes the scaling, and is otherwise as Transform.
func (m *scaling) InverseTransform(ctx context.Context, method string, x mat.Matrix) (*data.Matrix, error) {
	return m.transform(ctx, method, x, &m.backward)
}

func (m *scaling) transform(ctx context.Context, method string, x mat.Matrix, s *ops.Scaling) (*data.Matrix, error) {
	return query.Matrix(ctx, method, m.takes(), x, func(input *data.Matrix, _ int) (*data.Matrix, error) {
		given := matrix.SchemaOf(input)
		input, err := m.filled(ctx, input)
		if err != nil {
			return nil, err
		}
		result, err := transformer.Map(ctx, method, input, backend.MatrixAndTable(), m.cols, 0, func(x ops.MatrixAndTable) (*matrix.Storage, error) {
			return (&missingValues{allowed: given != nil}).rescale(x, s)
		})
		return matrix.WithSchema(result, asNumbers(given)), err
	})
}

// filled returns the rows in a layout that the map keeps.
func (m *scaling) filled(ctx context.Context, x *data.Matrix) (*data.Matrix, error) {
	if !m.fillsZeros {
		return x, nil
	}
	dense, err := query.Dense(ctx, x)
	if errors.Is(err, data.ErrInvalidInput) && ctx != nil {
		err = fmt.Errorf("centring fills the zeros, which NoMean or NoCentering would keep: %w", err)
	}
	return dense, err
}

// asNumbers returns the schema of rescaled columns, where a boolean is no longer 0 or 1.
func asNumbers(s *schema.Schema) *schema.Schema {
	if !slices.ContainsFunc(s.All(), func(f schema.Field) bool { return f.Kind != schema.Number }) {
		return s
	}
	fields := make([]schema.Field, len(s.Fields))
	for i, f := range s.Fields {
		fields[i] = schema.Field{Name: f.Name, Kind: schema.Number, Width: f.Width}
	}
	return s.With(fields)
}

// rescaleRow is Transform for one row, on the calling goroutine, with no log and no allocation.
// dst is as long as x, and may be x itself. NaN is a missing value if the model has a Schema.
//
//gen:export TransformRow
func rescaleRow[T matrix.Float](m *scaling, method string, dst, x []T) error {
	s := &m.forward
	if m.names == nil || m.names.Schema == nil || !slices.ContainsFunc(x, func(v T) bool { return math.IsNaN(float64(v)) }) {
		return transformer.Row(method, dst, x, m.cols, m.cols, func() bool {
			return simd.Rescale(simd.Packed(dst, m.cols), simd.Packed(x, m.cols), s.Origin, s.Scale, s.Offset, s.Low, s.High)
		})
	}
	err := cmp.Or(query.Accepts(m.cols, len(x)), query.Length(len(dst), m.cols))
	for col := 0; err == nil && col < m.cols; col++ {
		err = ops.MapRow(dst[col:], x, []ops.Feature{scaledColumn(s, col)}, 0)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return nil
}

// scaledColumn returns one column's map as a feature, which gives the same bits and keeps NaN.
func scaledColumn(s *ops.Scaling, col int) ops.Feature {
	f := ops.Copy(ops.Operand{Col: col})
	f.Origin, f.Scale, f.Offset, f.Low, f.High = s.Origin[col], s.Scale[col], s.Offset[col], s.Low, s.High
	return f
}
