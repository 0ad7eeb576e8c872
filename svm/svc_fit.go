package svm

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/classes"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/svm/internal/smo"
)

// pairwiseFit is a fit of SVC.
type pairwiseFit struct {
	machineFit
	members     [][]int32 // the rows of each class that have weight, in increasing order
	classOf     []int32   // of those rows
	classWeight []float64
	pairs       [][2]int // the classes of each machine
}

// fit learns to predict the labels y, which may be any integers, from the rows of x. It takes [data.WithWeights], which multiply C,
// [data.WithClassNames] and [data.WithProgress]. A label whose rows have no weight is not a class.
//
//gen:export Fit
func (m *SVCModel) fit(ctx context.Context, p estimator.Problem, y []int) (err error) {
	if err := valid.Targets(y, p.Rows); err != nil {
		return err
	}
	var f pairwiseFit
	if f.machineFit, err = m.begin(ctx, p, m.settings.shared()); err != nil {
		return err
	}
	if err = m.learnClasses(ctx, &f, y); err != nil {
		return err
	}
	var sizes []int
	eachPair(len(m.classes), func(_, first, second int) {
		f.pairs, sizes = append(f.pairs, [2]int{first, second}), append(sizes, len(f.members[first])+len(f.members[second]))
	})
	// The machines of the cross-validation run beside the model's own, which come first.
	var c calibration
	if m.settings.Probability {
		c, sizes = newCalibration(&f, m.settings.RandomState), hostmemory.Repeat(sizes, 1+calibrationFolds)
	}
	solutions, err := f.solve(ctx, sizes, func(i int) smo.Problem {
		pair := f.pairs[i%len(f.pairs)]
		if i < len(f.pairs) {
			return f.problem(pair, slices.Concat(f.members[pair[0]], f.members[pair[1]]))
		}
		return c.problem(pair, i/len(f.pairs)-1)
	})
	if err != nil {
		return err
	}
	own, validated := solutions[:len(f.pairs)], solutions[len(f.pairs):]
	if m.settings.Probability {
		if m.probA, m.probB, err = c.fitSigmoids(ctx, validated); err != nil {
			return err
		}
	}
	if len(m.classes) == 2 { // scikit-learn's lone machine is positive for the second class
		floats.Scale(-1, own[0].Coef)
		own[0].Intercept = -own[0].Intercept
	}
	err = m.keep(ctx, f.machineFit, own, f.members, func(machine int, row int32) int {
		if pair := f.pairs[machine]; int(f.classOf[row]) == pair[0] {
			return pair[1] - 1
		}
		return f.pairs[machine][0]
	})
	m.converged = m.converged && !slices.ContainsFunc(validated, func(s smo.Solution) bool { return !s.Converged })
	return err
}

// learnClasses divides the rows that have weight among the classes.
func (m *SVCModel) learnClasses(ctx context.Context, f *pairwiseFit, y []int) error {
	encoded := classes.Encode(y)
	totals, err := encoded.Totals(nil, f.Weights)
	if err != nil {
		return err
	}
	factors, err := classes.Factors(ctx, encoded.Labels, totals, m.settings.ClassWeight, m.settings.Balanced)
	if err != nil {
		return err
	}
	members := make([][]int32, len(factors))
	for row, code := range encoded.Codes {
		if f.bound(row, factors[code]) > 0 {
			members[code] = append(members[code], int32(row))
		}
	}
	for code, rows := range members {
		for _, row := range rows {
			encoded.Codes[row] = int32(len(m.classes))
		}
		if len(rows) > 0 {
			m.classes, m.classWeight, f.members = append(m.classes, encoded.Labels[code]), append(m.classWeight, factors[code]), append(f.members, rows)
		}
	}
	f.classOf, f.classWeight = encoded.Codes, m.classWeight
	k := float64(len(m.classes))
	if k < 2 {
		return fmt.Errorf("%w: y needs at least 2 classes with some weight, and has only %v", data.ErrInvalidInput, m.classes)
	}
	// Each machine takes a few hundred bytes, and a row may have a coefficient in one for every other class.
	if err := hostmemory.Check(k*(128*k+32*float64(f.Rows)), func() (string, string) {
		return fmt.Sprintf("a machine for each pair of %d classes", len(m.classes)), "use fewer classes, or LinearSVC"
	}); err != nil {
		return err
	}
	return estimator.CheckClassNames(m.names, m.classes)
}

// problem returns the machine for some rows of a pair of classes, which is positive for the first.
func (f *pairwiseFit) problem(pair [2]int, rows []int32) smo.Problem {
	d := newDual(rows, 0)
	for i, row := range rows {
		class := int(f.classOf[row])
		if bound := f.bound(int(row), f.classWeight[class]); class == pair[0] {
			d.Residual[i], d.Upper[i] = 1, bound
		} else {
			d.Residual[i], d.Lower[i] = -1, -bound
		}
	}
	return smo.Problem{Dual: d}
}
