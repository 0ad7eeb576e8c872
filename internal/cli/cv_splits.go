package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/estimator/folds"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

// splitFlags is how cv divides the rows.
type splitFlags struct {
	folds, gap         int
	shuffle, timeOrder bool
	seed               uint64
	groups, times      []string
	flags              *pflag.FlagSet
}

func (f *splitFlags) define(flags *pflag.FlagSet) {
	f.flags = flags
	flags.IntVar(&f.folds, "folds", 5, "make `N` splits")
	flags.BoolVar(&f.shuffle, "shuffle", false, "deal the rows, or the groups, into folds at random")
	flags.Uint64Var(&f.seed, "seed", 0, "shuffle with this `NUMBER`")
	flags.StringArrayVar(&f.groups, "groups", nil, "keep rows together that share a value, from a `COLUMN|FILE`")
	flags.StringArrayVar(&f.times, "time", nil, "train only on earlier rows, by the dates or numbers in a `COLUMN|FILE`")
	flags.BoolVar(&f.timeOrder, "time-order", false, "train only on earlier rows, by their order in DATA")
	flags.IntVar(&f.gap, "gap", 0, "leave out `N` rows, or distinct times, before each test")
}

func (f *splitFlags) shuffled() bool { return f.shuffle || f.flags.Changed("seed") }
func (f *splitFlags) inTime() bool   { return f.timeOrder || f.times != nil }

func (f *splitFlags) check() error {
	switch {
	case f.folds < 2:
		return usagef("--folds is %d, but must be at least 2", f.folds)
	case f.timeOrder && f.times != nil:
		return usagef("give --time or --time-order, not both")
	case f.inTime() && (f.shuffled() || f.groups != nil):
		return usagef("splits in order of time take no --shuffle, --seed or --groups")
	case !f.inTime() && f.gap != 0:
		return usagef("--gap is for --time or --time-order")
	default:
		return nil
	}
}

// source returns the flag that names a column to split by, and its values, which are nil if none does.
func (f *splitFlags) source() (flag string, values []string) {
	if f.times != nil {
		return "--time", f.times
	}
	return "--groups", f.groups
}

func (f *splitFlags) describe(count int, stratified bool) string {
	if f.inTime() {
		return fmt.Sprintf("%d splits in order of time", count)
	}
	var words []string
	if f.shuffled() {
		words = append(words, "shuffled ")
	}
	if stratified {
		words = append(words, "stratified ")
	}
	if words = append(words, "folds"); f.groups != nil {
		words = append(words, " of whole groups")
	}
	return fmt.Sprintf("%d %s", count, strings.Join(words, ""))
}

// split stratifies by the classes, unless they are nil. by is the table of source.
func (f *splitFlags) split(in *input, rows int, classes []int, by *dataio.Table) (converted []folds.Split, err error) {
	var splits []estimators.Split
	var groups targets
	var times []float64
	kFold := estimators.KFold{NSplits: f.folds, Shuffle: f.shuffled(), RandomState: f.seed}
	groupKFold := estimators.GroupKFold{NSplits: f.folds, Shuffle: f.shuffled(), RandomState: f.seed}
	series := estimators.TimeSeriesSplit{NSplits: f.folds, Gap: f.gap}
	if f.groups != nil {
		groups, err = in.classes("--groups", by)
	} else if f.times != nil {
		times, err = in.times(by)
	}
	switch {
	case err != nil:
		return nil, err
	case f.times != nil:
		splits, err = series.ByTime(times)
	case f.timeOrder:
		splits, err = series.Split(rows)
	case f.groups != nil && classes != nil:
		splits, err = groupKFold.Stratified(classes, groups.classes.Values)
	case f.groups != nil:
		splits, err = groupKFold.Split(groups.classes.Values)
	case classes != nil:
		splits, err = kFold.Stratified(classes)
	default:
		splits, err = kFold.Split(rows)
	}
	if bad, ok := errors.AsType[*data.SettingError](err); ok && bad.Field == "NSplits" {
		bad.Field = "Folds"
	}
	for _, split := range splits {
		converted = append(converted, folds.Split(split))
	}
	return converted, inFlagNames(err)
}

// times reads the column of --time.
func (in *input) times(table *dataio.Table) ([]float64, error) {
	x, err := table.MatrixWithSchema()
	if err != nil {
		return nil, fmt.Errorf("--time: %w", in.renumber(err))
	}
	if _, cols := x.Dims(); cols != 1 || slices.ContainsFunc(x.Schema(), func(f data.Field) bool { return f.Kind == data.Category }) {
		return nil, fmt.Errorf("--time gives %s, but must give one column of dates, times or numbers; --time-format says how dates are written", listed(table.Names()))
	}
	times, set := mat.Col(nil, 0, x), column.Of(table)
	if row := slices.IndexFunc(times, math.IsNaN); row >= 0 {
		fault := set.Data()[0].FaultAt(row, "a value is missing; fill it in, or leave out such rows with --drop-missing")
		return nil, fmt.Errorf("--time: %w", in.explain(set, fault))
	}
	return times, nil
}
