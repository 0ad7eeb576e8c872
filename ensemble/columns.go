package ensemble

import (
	"fmt"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// binningParams declares the settings MaxBins, CategoricalFeatures and CategoricalByName. The command takes the last two
// under one name, and a mask too, as scikit-learn does.
func binningParams(maxBins *int, positions *[]int, names *[]string) param.List {
	mask := new([]bool)
	return param.List{
		{Name: "max_bins", Field: maxBins, Default: ops.MissingBin, Range: param.Between(2, ops.MissingBin)},
		{Name: "categorical_features", Field: positions, Also: []param.Spelling{{JSON: "from_dtype"}, {}}},
		{Name: "categorical_names", Command: "categorical_features", Field: names},
		{Name: "categorical_mask", Command: "categorical_features", Field: mask, Role: param.Synonym, Apply: func(map[string]any) error {
			for col, isCategorical := range *mask {
				if isCategorical {
					*positions = append(*positions, col)
				}
			}
			return nil
		}},
	}
}

// categoricalColumns returns whether the settings CategoricalFeatures and CategoricalByName list each column.
func categoricalColumns(p estimator.Problem, positions []int, names []string) ([]bool, error) {
	if err := checkPositions("CategoricalFeatures", positions, p.Cols); err != nil {
		return nil, err
	}
	categorical := make([]bool, p.Cols)
	for _, col := range positions {
		categorical[col] = true
	}
	return categorical, eachNamed(p, "CategoricalByName", names, func(_ string, col int) { categorical[col] = true })
}

func checkPositions(setting string, positions []int, cols int) error {
	if slices.ContainsFunc(positions, func(col int) bool { return col < 0 || col >= cols }) {
		return &data.SettingError{Field: setting, Value: positions, Want: fmt.Sprintf("positions of columns, from 0 to %d", cols-1)}
	}
	return nil
}

// eachNamed visits the column that has each name.
func eachNamed(p estimator.Problem, setting string, names []string, visit func(name string, col int)) error {
	if len(names) == 0 {
		return nil
	}
	known := p.Schema.ColumnNames(p.Cols)
	for _, name := range names {
		switch col := slices.Index(known, name); {
		case col >= 0:
			visit(name, col)
		case p.Schema.Names() == nil:
			return &data.SettingError{Field: setting, Value: name, Want: "given by position, since the columns of X have no names"}
		default:
			return &data.SettingError{Field: setting, Value: name, Want: "the name of a column of X"}
		}
	}
	return nil
}
