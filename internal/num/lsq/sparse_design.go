package lsq

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// SparseColumn is the values that a column stores, and their rows.
type SparseColumn struct {
	Rows   []int32
	Values []float64
}

// SparseDesign is sparse columns of weighted rows. It centres them implicitly, so a column's mean must not be far above its spread.
type SparseDesign struct {
	target  []float64
	centred bool
	weight  float64
	columns []SparseColumn
	means   []float64
	stored  int

	rows         []weightedResidual
	shift        float64 // what centring adds to every row's residual
	correlations []float64
}

// weightedResidual keeps in one cache line all that a stored value needs of its row.
type weightedResidual struct{ weight, residual float64 }

// OnSparse returns a descent with no columns yet. If it is centred, the target must be already.
func OnSparse(target, weights []float64, centred bool) (*Descent, *SparseDesign) {
	s := &SparseDesign{target: target, centred: centred, weight: floats.SumCompensated(weights), rows: make([]weightedResidual, len(target))}
	for i, weight := range weights {
		s.rows[i] = weightedResidual{weight, target[i]}
	}
	return &Descent{design: s, targetSquares: s.residualSquares()}, s
}

// AddSparse gives a descent from OnSparse another column, which it only reads, with a coefficient to start from.
func (d *Descent) AddSparse(c SparseColumn, coef float64) {
	s := d.design.(*SparseDesign)
	var mean, squares, weight float64
	for i := 0; s.centred && i < len(c.Rows); i++ {
		mean += s.rows[c.Rows[i]].weight * c.Values[i]
	}
	mean /= s.weight
	for i, row := range c.Rows {
		w, v := s.rows[row].weight, c.Values[i]-mean
		squares, weight = squares+w*v*v, weight+w
	}
	s.columns, s.means, s.stored = append(s.columns, c), append(s.means, mean), s.stored+len(c.Rows)
	d.grow(squares + mean*mean*max(s.weight-weight, 0))
	if last := len(d.Coef) - 1; coef != 0 {
		d.Coef[last] = coef
		s.move(last, coef)
	}
}

// SetResiduals changes the target so that the present coefficients have these residuals, less any mean, which it returns. gain is what
// an intercept gains by fitting that.
func (s *SparseDesign) SetResiduals(residuals []float64) (mean, gain float64) {
	for i := 0; s.centred && i < len(residuals); i++ {
		mean += s.rows[i].weight * residuals[i]
	}
	mean /= s.weight
	for i, r := range residuals {
		s.target[i] += r - mean - s.Residual(i)
		s.rows[i].residual = r - mean - s.shift
	}
	return mean, s.weight * mean * mean / 2
}

// Mean returns what centring subtracts from a column.
func (s *SparseDesign) Mean(col int) float64 { return s.means[col] }

// Stored returns how many values the columns store.
func (s *SparseDesign) Stored() int { return s.stored }

// Residual returns a row's residual after the latest run, without its weight, which may be zero.
func (s *SparseDesign) Residual(row int) float64 { return s.rows[row].residual + s.shift }

func (s *SparseDesign) reset(coef []float64) {
	for i, y := range s.target {
		s.rows[i].residual = y
	}
	s.shift = 0
	for col, b := range coef {
		if b != 0 {
			s.move(col, b)
		}
	}
}

func (s *SparseDesign) move(col int, step float64) {
	c, rows := s.columns[col], s.rows
	for i, v := range c.Values {
		rows[c.Rows[i]].residual -= step * v
	}
	s.shift += step * s.means[col]
}

func (s *SparseDesign) correlation(col int) float64 {
	const run = 256 // terms that are summed by themselves, or a long column's round-off would exceed Noise
	c, rows, total := s.columns[col], s.rows, s.shift*s.means[col]*s.weight
	for first := 0; first < len(c.Rows); first += run {
		sum := 0.0
		for i, row := range c.Rows[first:min(first+run, len(c.Rows))] {
			sum += c.Values[first+i] * rows[row].weight * rows[row].residual
		}
		total += sum
	}
	return total
}

// correlate writes the correlations of the listed columns, on all cores.
func (s *SparseDesign) correlate(to []float64, cols []int) {
	_ = Each(context.Background(), len(cols), 4*s.stored/max(len(s.columns), 1), func(i int) { to[i] = s.correlation(cols[i]) })
}

func (s *SparseDesign) residualSquares() (sum float64) {
	for _, row := range s.rows {
		if r := row.residual + s.shift; row.weight > 0 {
			sum += row.weight * r * r
		}
	}
	return sum
}

func (s *SparseDesign) evaluate([]float64) ([]float64, float64) {
	s.correlations = append(s.correlations[:0], make([]float64, len(s.columns))...)
	s.correlate(s.correlations, hostmemory.Indices(len(s.columns)))
	return s.correlations, s.residualSquares()
}

func (*SparseDesign) updates(float64) bool { return false }

// invert factors nothing: conjugateStep takes its place.
func (*SparseDesign) invert(context.Context, []int, float64) (inverse, error) { return inverse{}, nil }

// multiply writes the Gram matrix of the listed columns times a vector. It leaves the residual to be reset.
func (s *SparseDesign) multiply(to []float64, cols []int, vector []float64) {
	for i := range s.rows {
		s.rows[i].residual = 0
	}
	s.shift = 0
	for i, col := range cols {
		s.move(col, -vector[i])
	}
	s.correlate(to, cols)
}
