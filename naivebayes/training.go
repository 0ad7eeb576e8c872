package naivebayes

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/classes"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// training is the input of a fit, with its labels encoded.
type training struct {
	estimator.Problem
	classes.Encoded
	totals []float64 // the scaled weight of each class
	// positions has the place among Labels of each class of the model that a PartialFit continues.
	positions []int
}

// learnClasses begins every fit. As in scikit-learn, a label whose rows have no weight is still a class. previous is the
// model that a PartialFit continues, and otherwise a zero one.
func (c *classifier) learnClasses(p estimator.Problem, y []int, previous *classifier) (t training, err error) {
	if err := valid.Targets(y, p.Input.OwnRows()); err != nil {
		return t, err
	}
	if y, err = p.Input.Labels(y); err != nil {
		return t, err
	}
	t = training{Problem: p, Encoded: classes.Encode(y)}
	if err = t.Merge(p.Input.SideData); err != nil {
		return t, err
	}
	if previous.cols > 0 {
		t.Include(previous.classes)
	}
	if t.totals, err = t.Totals(p.Input.SideData, p.Weights); err != nil {
		return t, err
	}
	c.classes, c.classCount = t.Labels, slices.Clone(t.totals)
	err = hostmemory.Check(16*float64(len(c.classes))*float64(p.Cols), func() (string, string) {
		return fmt.Sprintf("a model of %d classes and %d columns", len(c.classes), p.Cols), "use fewer columns"
	})
	if err != nil {
		return t, err
	}
	if err = t.unscale(c.classCount); err == nil && previous.cols > 0 {
		t.positions, err = c.addClasses(previous)
	}
	return t, cmp.Or(err, estimator.CheckClassNames(c.names, c.classes))
}

// unscale turns sums over the scaled weights into sums over the caller's.
func (t training) unscale(sums []float64) error {
	if t.Weights == nil {
		return nil
	}
	for i, v := range sums {
		sums[i] = t.Weights.Unscale(v)
	}
	if !valid.Finite(sum(sums)) {
		return fmt.Errorf("%w: the weighted sums overflow; rescale the weights", data.ErrInvalidInput)
	}
	return nil
}

// solve runs an algorithm that makes this many passes.
func (t training) solve(ctx context.Context, passes float64, algorithm func(ops.Bayes) error) error {
	work := dispatch.Work{Scan: dispatch.ScanOf(t.Shape), Syncs: 8, TransferBytes: float64(8*len(t.Labels)*t.Cols + 4*t.Rows)}
	t.Report("fitting", 0, 1)
	defer t.Report("fitting", 1, 1)
	return estimator.Solve(ctx, t.Problem, backend.Bayes(), work.Times(passes), algorithm)
}

func (t training) sumsOf(term ops.BayesTerm, weights *ops.Weights) ops.ClassSums {
	return ops.ClassSums{Term: term, Classes: len(t.Labels), Class: t.Codes, Weights: weights}
}

// state returns the attributes that every model saves, and then its own.
func (c *classifier) state(own ...estimator.Attribute) []estimator.Attribute {
	return append([]estimator.Attribute{
		estimator.Stored(modelfile.BindInts("classes", &c.classes)), estimator.Derived("classes", c.Classes), estimator.Vector("class_count", &c.classCount),
	}, own...)
}

// checkClasses checks the attributes of state, in a model that was loaded.
func (c *classifier) checkClasses() error {
	switch err := estimator.CheckVector("class_count", c.classCount, len(c.classes), 0); {
	case c.cols == 0:
		return data.ErrEmpty
	case len(c.classes) == 0 || !classes.AreIncreasing(c.classes):
		return fmt.Errorf("%w: there must be some classes, in increasing order", data.ErrInvalidInput)
	case err != nil:
		return err
	case sum(c.classCount) == 0 || !valid.Finite(sum(c.classCount)):
		return &data.SettingError{Field: "class_count", Value: sum(c.classCount), Want: "above zero and finite in total"}
	default:
		return nil
	}
}

// checkPriors checks the length of a setting that is empty, or has a probability for each class.
func (c *classifier) checkPriors(field string, priors []float64) error {
	if len(priors) > 0 && len(priors) != len(c.classes) {
		return &data.SettingError{Field: field, Value: priors, Want: fmt.Sprintf("one for each of the %d classes", len(c.classes))}
	}
	return nil
}

// describeClass names a class in an error.
func (c *classifier) describeClass(k int) string {
	if names, label := c.ClassNames(), c.classes[k]; label >= 0 && label < len(names) {
		return fmt.Sprintf("class %q", names[label])
	}
	return fmt.Sprint("class ", c.classes[k])
}

// shares returns each class's fraction of the total weight.
func (c *classifier) shares() []float64 {
	shares, total := c.ClassCount(), sum(c.classCount)
	for k := range shares {
		shares[k] /= total
	}
	return shares
}

// eachClass visits the classes on all cores, and returns the error of the first that has one.
func (c *classifier) eachClass(visit func(k int) error) error {
	errs := make([]error, len(c.classes))
	_ = parallel.Blocks(context.Background(), parallel.Workers(), len(errs), 1+(1<<14)/max(c.cols, 1), func(_, start, end int) {
		for k := start; k < end; k++ {
			errs[k] = visit(k)
		}
	})
	return cmp.Or(errs...)
}

// row returns a class's part of an attribute that is classes x cols.
func (c *classifier) row(values []float64, k int) []float64 { return values[k*c.cols:][:c.cols] }

// byColumn returns an attribute that is classes x cols as cols x classes.
func (c *classifier) byColumn(values []float64) []float64 {
	from, to := simd.Packed(values, c.cols), hugepage.Unzeroed[float64](len(values))
	_ = parallel.Blocks(context.Background(), parallel.Workers(), c.cols, 8+(1<<16)/from.Rows, func(_, start, end int) {
		simd.Transpose(simd.Packed(to, from.Rows).Slice(start, end), from.Columns(start, end))
	})
	return to
}
