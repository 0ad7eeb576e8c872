package centred

import (
	"cmp"
	"errors"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Request says what to sum over a matrix.
type Request struct {
	Rows     int
	Weights  *ops.Weights
	Targets  matrix.Host  // y, which may have no columns
	SideData *ranks.Group // the ranks among which the targets are divided; nil if this one has them all
	FoldEnds []int        // as in ops.GramRequest
	// Uncentred asks for products about zero, and a Mean of zeros.
	Uncentred bool
	// Keep lets a device keep the products of a single fold, for a caller that only factors them. Products is then nil
	// until [Gram.Fetch], and the memory lasts until the end of the call.
	Keep bool
}

// Gram is the total weight, mean and scatter matrix of the vectors z = (x, y) of some rows.
type Gram struct {
	Weight float64
	Mean
	Products []float64 // the sum of w (z - mean) (z - mean)': Size x Size, both triangles, exactly symmetric
	kept     *kept
}

// Size returns the length of z.
func (g Gram) Size() int { return len(g.Offset) }

// Squares returns a column's sum of squares about its mean.
func (g Gram) Squares(col int) float64 {
	if g.kept != nil {
		return g.kept.diagonal[col]
	}
	return g.Products[col*(g.Size()+1)]
}

// Sums is the result of [GramOf].
type Sums struct {
	Gram         // of all the rows
	Folds []Gram // with the same Origin. If there is only one, it shares its memory with Gram
	// Underflow names a column of X whose squares underflow, while those of other columns do not. A caller returns
	// this error unless so small a column has a negligible effect on its result.
	Underflow error
}

// GramOf returns the means and centred products of m and the targets.
func GramOf(m ops.Matrix, r Request) (s Sums, err error) {
	chosen := sample(r.Rows, r.Weights)
	values, err := m.Gather(chosen)
	if err != nil {
		return s, err
	}
	cols := len(values) / len(chosen)
	origin := hostmemory.Make[float64](cols + r.Targets.Cols)
	if !r.Uncentred {
		targets, err := r.GatherTargets(chosen)
		if err != nil {
			return s, err
		}
		origin = append(medians(values, len(chosen)), medians(targets, len(chosen))...)
	}
	for pass := 0; origin != nil && pass < maxPasses; pass++ {
		if s.kept != nil {
			s.kept.Release()
		}
		if s.Folds, err = r.About(m, origin, nil); err != nil {
			return s, err
		}
		s.Gram = Merge(s.Folds...)
		origin = s.recentred(func(col int) float64 { return s.Squares(col) / s.Weight })
	}
	if !valid.Finite(s.Products...) || s.kept != nil && !valid.Finite(s.kept.diagonal...) {
		return s, valid.ErrOverflow
	}
	return s, s.checkUnderflow(m, r, values, cols)
}

// GatherTargets returns the targets of the listed rows, on whichever rank they are.
func (r Request) GatherTargets(rows []int) ([]float64, error) {
	if r.Targets.Cols == 0 {
		return nil, nil
	}
	return r.SideData.Rows(rows, r.Targets.Cols, func(own []int) ([]float64, error) { return r.Targets.Gather(own), nil })
}

// About makes one pass about an origin for x and y, and returns a Gram for each fold. With a basis, as in
// ops.GramRequest, their columns are its coordinates, whose Origin is zero, and then the targets.
func (r Request) About(m ops.Matrix, origin, basis []float64) ([]Gram, error) {
	cols := len(origin) - r.Targets.Cols
	request := ops.GramRequest{
		Origin: origin[:cols], TargetOrigin: origin[cols:], Basis: basis, Weights: r.Weights, Targets: r.Targets, FoldEnds: r.FoldEnds,
	}
	var raw []ops.Gram
	onDevice, err := r.keep(m, request, origin)
	if err == nil && onDevice == nil {
		raw, err = m.Gram(request)
	}
	if errors.Is(err, valid.ErrOverflow) {
		err = cmp.Or(CheckTargets(r.Targets), err)
	}
	if err != nil || onDevice != nil {
		return onDevice, err
	}
	if basis != nil {
		origin = append(hostmemory.Make[float64](len(basis)/cols), origin[cols:]...)
	}
	folds, start := make([]Gram, len(raw)), 0
	for i, sums := range raw {
		end := r.Rows
		if r.FoldEnds != nil {
			end = r.FoldEnds[i]
		}
		g := Gram{Weight: Weight(r.Weights, start, end), Mean: Mean{origin, make([]float64, len(origin))}, Products: sums.Products}
		if !r.Uncentred && g.Weight > 0 {
			for col, sum := range sums.Sums {
				g.Offset[col] = sum / g.Weight
			}
			g.addOuter(-g.Weight, g.Offset)
		}
		folds[i], start = g, end
	}
	if r.Weights != nil && r.Weights.Ranks != nil {
		err = r.Weights.Ranks.Err()
	}
	return folds, err
}

// CheckTargets returns an error for the first value of y that is not usable. It is a serial scan.
func CheckTargets(y matrix.Host) error {
	err := valid.Check("y", y)
	if bad, ok := errors.AsType[*data.ValueError](err); ok && y.Cols == 1 && !(bad.Value < 0 && valid.Finite(bad.Value)) {
		bad.Col = -1 // not for a huge negative number, which ValueError would then blame on its sign
	}
	return err
}

// addOuter adds factor v v' to the products, and keeps the diagonal from rounding below zero.
func (g Gram) addOuter(factor float64, v []float64) {
	for i, a := range v {
		row := g.Products[i*len(v):][:len(v)]
		for j, b := range v {
			row[j] += factor * float64(a*b)
		}
		row[i] = max(row[i], 0)
	}
}

// Merge returns the Gram of the rows of all the folds, which have one Origin. It uses the pairwise update of Chan,
// Golub and LeVeque (1979), which only adds products and so cannot cancel. A lone fold is returned as it is.
func Merge(folds ...Gram) Gram {
	if len(folds) == 1 {
		return folds[0]
	}
	size := folds[0].Size()
	all := Gram{Mean: Mean{folds[0].Origin, make([]float64, size)}, Products: hostmemory.Make[float64](size * size)}
	delta := make([]float64, size)
	for _, fold := range folds {
		if fold.Weight == 0 {
			continue
		}
		share := fold.Weight / (all.Weight + fold.Weight)
		for col, offset := range fold.Offset {
			delta[col] = offset - all.Offset[col]
			all.Offset[col] += share * delta[col]
		}
		for i, v := range fold.Products {
			all.Products[i] += v
		}
		all.addOuter(all.Weight*share, delta)
		all.Weight += fold.Weight
	}
	return all
}

// AboutZero returns the uncentred products, the sum of w z z'. It spares a second pass to a caller that needs both.
func (g Gram) AboutZero() ([]float64, error) {
	g.Products = hostmemory.Clone(g.Products)
	if g.addOuter(g.Weight, g.Values()); !valid.Finite(g.Products...) {
		return nil, valid.ErrOverflow
	}
	return g.Products, nil
}

// checkUnderflow distinguishes a column whose squares underflowed from a constant one, by a nonzero offset or cross
// product, or a sampled value that differs from the origin. If no column of X has usable squares, one more pass
// compares each one's minimum and maximum.
func (s *Sums) checkUnderflow(m ops.Matrix, r Request, sampled []float64, cols int) error {
	size, anyUsable := s.Size(), false
	for col := range size {
		if s.Squares(col) >= MinSumOfSquares {
			anyUsable = anyUsable || col < cols
			continue
		}
		row, err := s.row(col)
		if err != nil {
			return err
		}
		varies := s.Offset[col] != 0 || slices.ContainsFunc(row, func(v float64) bool { return v != 0 })
		for i := col; col < cols && i < len(sampled); i += cols {
			varies = varies || sampled[i] != s.Origin[col]
		}
		if varies && col >= cols {
			return underflow("y", col-cols)
		}
		if varies && s.Underflow == nil {
			s.Underflow = underflow("X", col)
		}
	}
	if anyUsable {
		return nil
	}
	moments, err := m.Moments(s.Origin[:cols], r.Weights)
	for col := 0; err == nil && col < cols; col++ {
		if moments.Min[col] != s.Origin[col] || moments.Max[col] != s.Origin[col] {
			err = underflow("X", col)
		}
	}
	return err
}
