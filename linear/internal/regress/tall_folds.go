package regress

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

const taskPerCore = 1 << 30 // a cost at which lsq.Each makes every visit a task of its own

// split is one fold and the rest of the rows.
type split struct {
	held, training centred.Gram
	basis          *lsq.Basis
}

// splits sums the other folds for each, by divide and conquer. Subtracting a fold from the whole could cancel
// every digit.
func (f grams) splits() []split {
	splits := make([]split, len(f.Folds))
	var halve func(start, end int, outside []centred.Gram)
	halve = func(start, end int, outside []centred.Gram) {
		if end-start == 1 {
			splits[start] = split{f.Folds[start], outside[0], f.basis}
			return
		}
		middle := (start + end) / 2
		halve(start, middle, []centred.Gram{centred.Merge(slices.Concat(outside, f.Folds[middle:end])...)})
		halve(middle, end, []centred.Gram{centred.Merge(slices.Concat(outside, f.Folds[start:middle])...)})
	}
	halve(0, len(splits), nil)
	return splits
}

// heldError returns the mean squared error on the held rows, averaged over the targets.
func (s split) heldError(coef ...[]float64) (mean float64) {
	gram := rowsOf(s.held)
	for target, b := range coef {
		if s.basis != nil {
			b = s.basis.Coordinates(b)
		}
		residual := make([]float64, len(gram)) // as a combination of the columns and targets
		copy(residual, b)
		residual[len(b)+target] = -1
		var variance, shift float64
		for i, share := range residual {
			if share != 0 {
				variance += share * simd.Dot(gram[i], nil, residual)
				shift += share * (s.held.Offset[i] - s.training.Offset[i])
			}
		}
		mean += (max(variance, 0)/s.held.Weight + shift*shift) / float64(len(coef))
	}
	return mean
}

// foldTasks is count tasks for each fold.
type foldTasks struct {
	count int
	// plain does one from the columns' products, and returns their condition number.
	plain func(s split, fold, task int) (condition float64, err error)
	// orthogonal prepares to do them from a root, where that number was too great.
	orthogonal func(s split, root lsq.Root, fold int) (do func(task int) error)
}

func (t *tall) runTasks(tasks foldTasks) error {
	splits := t.plain.splits()
	conditions, errs := hostmemory.Make[float64](len(splits)*tasks.count), hostmemory.Make[error](len(splits)*tasks.count)
	err := lsq.Each(t.ctx, len(errs), taskPerCore, func(i int) {
		conditions[i], errs[i] = tasks.plain(splits[i/tasks.count], i/tasks.count, i%tasks.count)
	})
	if err = cmp.Or(err, cmp.Or(errs...)); err != nil || floats.Max(conditions) <= pathCondition {
		return err
	}
	if err := t.orthogonalize(floats.Max(conditions)); err != nil {
		return err
	}
	var prepared []func() (func(int) error, error)
	for fold, s := range t.orthogonal.splits() {
		prepared = append(prepared, sync.OnceValues(func() (func(int) error, error) {
			root, err := s.basis.Root(t.ctx, rowsOf(s.training))
			return tasks.orthogonal(s, root, fold), err
		}))
	}
	err = lsq.Each(t.ctx, len(errs), taskPerCore, func(i int) {
		if conditions[i] <= pathCondition {
			return
		}
		do, err := prepared[i/tasks.count]()
		if errs[i] = err; err == nil {
			errs[i] = do(i % tasks.count)
		}
	})
	return cmp.Or(err, cmp.Or(errs...))
}

func (t *tall) ridgeErrors(l2 []float64) ([][]float64, error) {
	errors := lsq.Columns(len(t.FoldEnds), len(l2))
	return errors, t.runTasks(foldTasks{
		count: len(l2),
		plain: func(s split, fold, i int) (float64, error) {
			gram := s.training.Matrix(t.ctx)
			e, err := t.factor(lsq.System{Gram: gram, Chosen: hostmemory.Indices(t.Shape.Cols), L2: l2[i]})
			if err != nil {
				return 0, err
			}
			defer e.Release()
			if e.Condition <= pathCondition {
				var coef [][]float64
				coef, err = e.regress(gram, t.targetColumns())
				errors[fold][i] = s.heldError(coef...)
			}
			return e.Condition, err
		},
		orthogonal: func(s split, root lsq.Root, fold int) func(int) error {
			rank := sync.OnceValues(func() (*lsq.Ranked, error) { return t.rank(root, 1) })
			return func(i int) error {
				ranked, err := rank()
				if err != nil {
					return err
				}
				coef, err := ranked.Solve(t.ctx, l2[i])
				errors[fold][i] = s.heldError(coef...)
				return err
			}
		},
	})
}

// segments returns how many pieces to cut a path into, to solve in parallel. It depends on the problem alone,
// so that the number of cores changes no result.
func (t *tall) segments(paths []Path) int {
	const enoughTasks, leastCols, leastPenalties = 16, 64, 16
	if t.Shape.Cols < leastCols {
		return 1
	}
	return max(1, min(enoughTasks/(len(t.FoldEnds)*len(paths)), len(paths[0])/leastPenalties))
}

func (t *tall) pathErrors(paths []Path, stop lsq.Stop) ([][]float64, bool, error) {
	const warmUpStride = 16 // a segment is warm-started by solving one in this many of the penalties before it
	length, segments := len(paths[0]), t.segments(paths)
	tasks := len(paths) * segments
	errors, failed := lsq.Columns(len(t.FoldEnds), len(paths)*length), hostmemory.Make[bool](len(t.FoldEnds)*tasks)
	// Later penalties have more coefficients, so their segments are shorter.
	boundary := func(segment int) int {
		return int(float64(length) * math.Pow(float64(segment)/float64(segments), 0.7))
	}
	solvePath := func(d *lsq.Descent, s split, fold, task int) (condition float64, err error) {
		path, start, end := task/segments, boundary(task%segments), boundary(task%segments+1)
		converged := true
		for i, p := range paths[path][:end] {
			if i < start && (start-i)%warmUpStride != 0 {
				continue
			}
			o, err := d.Run(t.ctx, Scaled(p, s.training.Weight), stop)
			if err != nil || s.basis == nil && o.Condition > pathCondition {
				return o.Condition, err
			}
			if i >= start {
				errors[fold][path*length+i], converged = s.heldError(d.Coef), converged && o.Converged
			}
		}
		failed[fold*tasks+task] = !converged
		return 0, nil
	}
	err := t.runTasks(foldTasks{
		count: tasks,
		plain: func(s split, fold, task int) (float64, error) {
			return solvePath(lsq.OnPath(rowsOf(s.training), t.Shape.Cols, t.Shape.Cols), s, fold, task)
		},
		orthogonal: func(s split, root lsq.Root, fold int) func(int) error {
			return func(task int) error {
				_, err := solvePath(lsq.OnColumns(root.Columns, root.Targets[0], s.training.Squares(s.training.Size()-1)), s, fold, task)
				return err
			}
		},
	})
	return errors, !slices.Contains(failed, true), err
}
