package regress

import (
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/estimator/columns"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// workingColumns is the host's copy of the columns of a working set, which its descent reads.
type workingColumns interface {
	// add gives the descent the listed columns, which increase.
	add(cols []int) error
	// limits returns the fewest columns that are worth a pass, and how far the descent should go.
	limits(lsq.Stop) (leastAdded int, _ lsq.Stop)
	// residual returns that of the subset's rows, times their roots.
	residual() []float64
	heldError() float64
}

func (w *wide) newWorkingSet(s *subset, target int, path Path) *workingSet {
	set := &workingSet{subset: s, target: target, path: path, member: map[int]bool{}}
	if w.sparse == nil {
		set.descent = lsq.OnColumns(nil, s.targets[target], set.targetSquares())
		set.columns = &denseColumns{workingSet: set, wide: w}
		return set
	}
	origin, offset := s.mean(w.y, target, w.Targets.Cols)
	y := hostmemory.Make[float64](w.Rows)
	for row := range y {
		y[row] = w.y[row*w.Targets.Cols+target] - origin - offset
	}
	own := &sparseColumns{workingSet: set, wide: w}
	set.descent, own.design = lsq.OnSparse(y, lsq.Scatter(s.weights, s.rows, w.Rows), !w.Uncentred)
	set.columns = own
	return set
}

// denseColumns is centred and weighted for one subset.
type denseColumns struct {
	*workingSet
	wide *wide
	held [][]float64
}

func (c *denseColumns) add(cols []int) error {
	values, err := c.wide.m.GatherColumns(cols)
	if err != nil {
		return err
	}
	fitted, held := c.part(values, len(cols))
	c.descent.Add(fitted)
	c.held = append(c.held, held...)
	return nil
}

func (*denseColumns) limits(stop lsq.Stop) (int, lsq.Stop) { return 32, stop }

func (c *denseColumns) residual() []float64 { return c.descent.Residual() }

func (c *denseColumns) heldError() float64 {
	return c.subset.heldError(c.held, [][]float64{c.descent.Coef})
}

// sparseColumns has all the rows, with no weight on the held ones, so that every working set shares one copy of a column.
type sparseColumns struct {
	*workingSet
	wide   *wide
	design *lsq.SparseDesign
}

func (c *sparseColumns) add(cols []int) error {
	err := c.wide.fetch(cols)
	for i := 0; i < len(cols) && err == nil; i++ {
		c.descent.AddSparse(c.wide.sparse[cols[i]], 0)
	}
	return err
}

// limits goes beyond the tolerance only where that takes little time.
func (c *sparseColumns) limits(stop lsq.Stop) (int, lsq.Stop) {
	const mostPolished = 1 << 18 // stored values
	if c.design.Stored() > mostPolished {
		stop.Polish = 0
	}
	return 512, stop
}

func (c *sparseColumns) residual() []float64 {
	residual := hostmemory.Make[float64](len(c.rows))
	for i, row := range c.rows {
		residual[i] = c.roots[i] * c.design.Residual(row)
	}
	return residual
}

func (c *sparseColumns) heldError() float64 {
	return c.heldMean(func(_, row int) float64 { return c.design.Residual(row) })
}

// fetch copies to w.sparse those of the listed columns that it lacks. A descent centres them, so any origin will do.
func (w *wide) fetch(cols []int) error {
	cols = slices.DeleteFunc(slices.Clone(cols), func(col int) bool { _, has := w.sparse[col]; return has })
	if len(cols) == 0 {
		return nil
	}
	x, err := w.Columns(cols)
	if err != nil {
		return err
	}
	split, _ := columns.Split(x, lsq.Pick(w.xMean.Origin, cols))
	for i, col := range cols {
		w.sparse[col] = split[i]
	}
	return nil
}
