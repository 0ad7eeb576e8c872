package preprocessing

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/tabular"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

func (m *SimpleImputerModel) plan(_ context.Context, p estimator.Problem) (transformer.Plan, error) {
	s := m.settings
	switch first := slices.IndexFunc(p.Schema.All(), func(f schema.Field) bool { return f.Kind == schema.Category }); {
	case first >= 0 && (s.Strategy == ImputeMean || s.Strategy == ImputeMedian):
		return transformer.Plan{}, &data.ColumnError{Column: p.Schema.Fields[first].Name, Row: -1, Problem: fmt.Sprintf(
			"it holds categories, which have no %s; choose the strategy %s or %s, or use a TableVectorizer", s.Strategy, ImputeMostFrequent, ImputeConstant)}
	case first < 0 && s.Strategy == ImputeConstant && s.FillCategory != "" && s.FillValue == nil:
		return transformer.Plan{}, fmt.Errorf("%w: the fill value %.80q is text, and no column holds categories", data.ErrInvalidInput, s.FillCategory)
	}
	passes := map[ImputeStrategy]float64{ImputeMean: 2, ImputeMedian: quantilePasses, ImputeMostFrequent: 3, ImputeConstant: 1}[s.Strategy]
	return m.planPasses(p, passes, func(x ops.Table) error { return m.fit(p, x) }), nil
}

func (m *SimpleImputerModel) fit(p estimator.Problem, x ops.Table) error {
	// A query may be the first to have the marker, which must then have a known code.
	p.SetSchema(p.Schema.Edited(func(_ int, f *schema.Field) { addCategory(f, m.settings.missingText()) }))
	counts, err := m.findStatistics(x, p.Rows)
	if err != nil {
		return err
	}
	m.indicated = nil
	for col, count := range counts {
		if count < p.Rows && m.settings.AddIndicator {
			m.indicated = append(m.indicated, col)
		}
		switch {
		case count == 0 && !m.settings.KeepEmptyFeatures:
			m.statistics[col] = math.NaN()
		case m.settings.Strategy == ImputeConstant:
			m.statistics[col] = *query.OrZero(m.settings.FillValue)
		case count == 0:
			m.statistics[col] = 0
		}
	}
	if slices.Max(counts) == 0 && !m.settings.KeepEmptyFeatures && !m.settings.AddIndicator {
		return fmt.Errorf("%w: every value is missing, so no column would be left; set KeepEmptyFeatures to keep them", data.ErrInvalidInput)
	}
	p.SetSchema(m.takes().Schema().Edited(func(col int, f *schema.Field) {
		switch {
		case math.IsNaN(m.statistics[col]):
			f.Unused = f.Width == 1 && !m.settings.AddIndicator
		case f.Kind == schema.Category && (m.settings.Strategy == ImputeConstant || counts[col] == 0):
			m.statistics[col] = float64(addCategory(f, m.settings.fillText()))
		}
	}))
	return m.finish()
}

// findStatistics sets the statistic of each column that has one, and returns how many values each column has.
func (m *SimpleImputerModel) findStatistics(x ops.Table, rows int) (counts []int, err error) {
	operands := m.operands()
	m.statistics, counts = hostmemory.Make[float64](m.cols), hostmemory.Make[int](m.cols)
	if m.settings.Strategy == ImputeMean {
		described, err := tabular.Describe(x, operands, nil)
		for col, s := range described {
			m.statistics[col], counts[col] = s.Mean, s.Count
		}
		return counts, err
	}
	summaries, err := x.Summarize(operands, nil, nil)
	if err != nil {
		return nil, err
	}
	for col, s := range summaries {
		counts[col] = int(s.Count)
	}
	switch m.settings.Strategy {
	case ImputeMedian:
		medians, err := tabular.QuantilesOf(x, operands, summaries, 0.5)
		m.statistics = slices.Concat(medians...)
		return counts, err
	case ImputeMostFrequent:
		return counts, m.findModes(x, operands, rows)
	default:
		return counts, nil
	}
}

func (m *SimpleImputerModel) findModes(x ops.Table, operands []ops.Operand, rows int) error {
	const budget = 1 << 24 // of values counted in one pass, since every one may be distinct
	columns := m.columns()
	for batch := range slices.Chunk(operands, max(1, budget/rows)) {
		intervals := make([]ops.Interval, len(batch))
		for i, o := range batch {
			intervals[i] = o.Everything()
		}
		found, err := x.Distinct(intervals, rows)
		if err != nil {
			return err
		}
		for i, o := range batch {
			m.statistics[o.Col] = mode(found[i], columns[o.Col].Categories)
		}
	}
	return nil
}

// mode returns the most frequent value. A tie goes to the least, or among codes to that of the least text.
func mode(found ops.ValueCounts, texts []string) (best float64) {
	most := 0
	for i, v := range found.Values {
		if count := found.Counts[i]; count > most || count == most && texts != nil && texts[int(v)] < texts[int(best)] {
			best, most = v, count
		}
	}
	return best
}

// addCategory returns the code of a text in a field of categories, and appends it if it is new.
func addCategory(f *schema.Field, text string) (code int) {
	if code = slices.Index(f.Categories, text); code < 0 && f.Kind == schema.Category && text != "" {
		code, f.Categories = len(f.Categories), append(slices.Clip(f.Categories), text)
	}
	return code
}
