package ensemble

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// columnRules checks the settings that refer to columns, and returns which are categorical and which monotone.
func (s boostingSettings) columnRules(p estimator.Problem, loss ops.TreeLoss) (categorical []bool, monotone []int, err error) {
	for _, group := range s.InteractionCst {
		if err := checkPositions("InteractionCst", group, p.Cols); err != nil {
			return nil, nil, err
		}
	}
	if categorical, err = categoricalColumns(p, s.CategoricalFeatures, s.CategoricalByName); err != nil {
		return nil, nil, err
	}
	if monotone, err = s.monotoneColumns(p); err != nil {
		return nil, nil, err
	}
	for col, field := range p.Schema.Columns(p.Cols) {
		switch sign := monotone[col]; {
		case sign == 0:
		case sign < -1 || sign > 1:
			return nil, nil, fmt.Errorf("%w: the monotonic constraint on column %q is %d, but must be -1, 0 or 1", data.ErrInvalidInput, field.Name, sign)
		case categorical[col] || field.Kind == schema.Category:
			return nil, nil, fmt.Errorf("%w: column %q has categories, which have no order, so it can have no monotonic constraint", data.ErrInvalidInput, field.Name)
		case loss == ops.MultinomialLoss:
			return nil, nil, fmt.Errorf("%w: monotonic constraints need two classes, and y has more", data.ErrInvalidInput)
		}
	}
	return categorical, monotone, nil
}

func (s boostingSettings) monotoneColumns(p estimator.Problem) ([]int, error) {
	if s.MonotonicCst != nil && len(s.MonotonicCst) != p.Cols {
		return nil, &data.SettingError{Field: "MonotonicCst", Value: s.MonotonicCst, Want: fmt.Sprintf("one entry for each of the %d columns", p.Cols)}
	}
	monotone := make([]int, p.Cols)
	copy(monotone, s.MonotonicCst)
	names := slices.Sorted(maps.Keys(s.MonotonicByName))
	return monotone, eachNamed(p, "MonotonicByName", names, func(name string, col int) { monotone[col] = s.MonotonicByName[name] })
}
