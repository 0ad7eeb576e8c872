package text

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/terms"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// TfidfTransformer is the settings for weighing counts by how rare their terms are. A count is multiplied by
// 1 + ln((1 + n) / (1 + df)), where df of the n training rows have its term. The zero value is scikit-learn's default.
type TfidfTransformer struct {
	_ [0]func()
	// Norm is the measure by which each row is then scaled to one. Empty means [L2].
	Norm Norm
	// NoIDF leaves out that factor.
	NoIDF bool
	// NoSmoothIDF makes it 1 + ln(n / df), or zero for a term that no training row has.
	NoSmoothIDF bool
	// SublinearTF first replaces each count by 1 + ln(count).
	SublinearTF bool
}

// TfidfTransformerModel is the result of [TfidfTransformer.Fit]. It never changes, and is safe for concurrent use. Its
// methods return copies.
type TfidfTransformerModel struct {
	fitted
	settings  TfidfTransformer
	weighting terms.Weighting
}

// FeatureNamesOut returns the name of each column of the result, which is that of the input. Columns that had none are called
// x0, x1 and so on.
func (m *TfidfTransformerModel) FeatureNamesOut() []string {
	m = query.OrZero(m)
	return m.takes().Schema().ColumnNames(m.cols)
}

func (m *TfidfTransformerModel) describe() estimator.Spec {
	s := &m.settings
	return estimator.Spec{
		Task: estimator.Scaling, Supports: estimator.Ranks, Accepts: query.Sparse, HostOnly: true,
		Params: tfidfParams(&s.Norm, &s.NoIDF, &s.NoSmoothIDF, &s.SublinearTF),
		State:  []estimator.Attribute{estimator.Scalar("n_features_in", &m.cols).Hidden(), estimator.Vector("idf", &m.weighting.IDF)},
		Resolve: func(context.Context, int) error {
			m.weighting.Norm, m.weighting.Sublinear = string(s.Norm), s.SublinearTF
			return nil
		},
		Restore: func() error { return checkIDF(&m.weighting, m.cols, s.NoIDF) },
	}
}

func (m *TfidfTransformerModel) describeOutput() estimator.Output {
	return estimator.Output{Schema: m.takes().Schema().Edited(func(_ int, f *schema.Field) { f.Kind = schema.Number })}
}

func (m *TfidfTransformerModel) plan(ctx context.Context, p estimator.Problem) (transformer.Plan, error) {
	var counts matrix.CSR
	fit := func(struct{}) (err error) {
		if counts, err = countsOf(ctx, p.Input.Own, p.Cols); m.settings.NoIDF {
			return err
		}
		frequencies := hostmemory.Make[int64](p.Cols)
		for i := 0; i < counts.Stored && err == nil; i++ {
			if position := counts.Offsets[0] + i; counts.Value(position) != 0 {
				frequencies[counts.Indices[position]]++
			}
		}
		err = ranks.Sum(p.Input.Group, "document frequencies", frequencies, err)
		m.weighting.IDF = terms.IDF(frequencies, p.Rows, !m.settings.NoSmoothIDF)
		return err
	}
	weigh := func(struct{}) (*matrix.Storage, error) { return m.weigh(ctx, counts) }
	return transformer.Plan{Steps: transformer.On(backend.HostWork(), fit, weigh, func() *schema.Schema { return m.describeOutput().Schema })}, nil
}

// countsOf returns checked, sparse rows on the host. x is in use, and may be that of a rank that has no rows.
func countsOf(ctx context.Context, x *data.Matrix, cols int) (matrix.CSR, error) {
	if ranks.HasNoRows(x) {
		return matrix.NewCSR(cols, []int{0}, false), nil
	}
	counts, err := matrix.Of(x).CSRInUse(ctx)
	if err != nil {
		return counts, err
	}
	return counts, valid.CheckCSR("X", counts)
}

func (m *TfidfTransformerModel) weigh(ctx context.Context, counts matrix.CSR) (*matrix.Storage, error) {
	rows, err := counts.Clone(ctx)
	if err != nil {
		return nil, err
	}
	for i := 0; i < rows.Stored && m.weighting.Sublinear; i++ {
		if rows.Value(i) < 0 {
			return nil, negativeCount(rows.RowOf(i), int(rows.Indices[i]))
		}
	}
	return matrix.OnHostCSR(rows), m.weighting.ApplyAll(ctx, rows)
}

func negativeCount(row, col int) error {
	return fmt.Errorf("%w: X is negative in row %d, column %d, and SublinearTF takes its logarithm", data.ErrInvalidInput, row, col)
}

// weighRow is Transform for one dense row, on the calling goroutine, with no log and no allocation.
// dst is as long as x, and may be x itself.
//
//gen:export TransformRow
func weighRow[T matrix.Float](m *TfidfTransformerModel, method string, dst, x []T) error {
	if col := slices.IndexFunc(x, func(v T) bool { return v < 0 }); col >= 0 && m.weighting.Sublinear {
		return fmt.Errorf("%s: %w", method, negativeCount(0, col))
	}
	err := cmp.Or(query.Row(method, m.cols, x), query.Dst(method, len(dst), m.cols))
	if err == nil {
		terms.ApplyDense(&m.weighting, dst, x)
	}
	return err
}

// Transform returns the weighted rows of x, with its names and in its precision. They are sparse and on the host, whatever x is.
func (m *TfidfTransformerModel) Transform(ctx context.Context, x mat.Matrix) (*data.Matrix, error) {
	const method = "TfidfTransformer.Transform"
	m = query.OrZero(m)
	return query.Matrix(ctx, method, m.takes(), x, func(input *data.Matrix, _ int) (*data.Matrix, error) {
		result, err := backend.Transform(ctx, backend.Local(method, input, dispatch.Work{}), backend.HostWork(), func(struct{}) (*matrix.Storage, error) {
			counts, err := countsOf(ctx, input, m.cols)
			if err != nil {
				return nil, err
			}
			return m.weigh(ctx, counts)
		})
		return matrix.WithSchema(result, cmp.Or(m.describeOutput().Schema, matrix.SchemaOf(input))), err
	})
}

// IDF returns the inverse document frequency of each column, or nil with NoIDF.
func (m *TfidfTransformerModel) IDF() []float64 { return slices.Clone(query.OrZero(m).weighting.IDF) }
