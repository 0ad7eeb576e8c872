package cli

import (
	"context"
	"errors"
	"io"
	"reflect"
	"slices"

	"github.com/spf13/pflag"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

// searcher is a model that keeps its training rows to search among.
type searcher interface {
	KNeighbors(context.Context, mat.Matrix, int) (neighbors.Neighbors, error)
}

// searchIndex is all four kinds of search. NearestNeighborsModel has them itself, and the models that predict have
// them on their Index.
type searchIndex interface {
	searcher
	RadiusNeighbors(context.Context, mat.Matrix, float64) (neighbors.Neighbors, error)
	TrainingKNeighbors(context.Context, int) (neighbors.Neighbors, error)
	TrainingRadiusNeighbors(context.Context, float64) (neighbors.Neighbors, error)
}

type searchFlags struct {
	flags   *pflag.FlagSet
	k       int
	radius  float64
	input   *inputFlags
	output  *outputFlags
	backend *backendChoice
}

func kNeighborsCommand() command {
	return command{
		name: "kneighbors", arguments: []string{"MODEL"}, optional: "DATA", purpose: "Find the training rows nearest to each row",
		details: dataHelp + `
MODEL is a fitted NearestNeighbors, KNeighborsClassifier or KNeighborsRegressor. Without DATA, the training
rows are searched among themselves, and none is its own neighbour.
Each line of the output is a row, one of its neighbours, and their distance. Rows count from zero.`,
		examples: []string{
			"gpuaccel kneighbors texts.model queries.parquet -k 10 --out nearest.csv",
			"gpuaccel kneighbors texts.model --radius 0.05 --out duplicates.csv",
		},
		define: func(flags *pflag.FlagSet) action {
			s := &searchFlags{flags: flags}
			flags.IntVarP(&s.k, "n-neighbors", "k", 0, "find `N` neighbours, rather than the model's n_neighbors")
			flags.Float64Var(&s.radius, "radius", 0, "find all the neighbours within this `DISTANCE`")
			s.output = defineOutput(flags, "out", "save the pairs to a `FILE`")
			s.backend, s.input = backendFlag(flags), defineInput(flags)
			return s.run
		},
	}
}

func (s *searchFlags) check(args []string) error {
	switch hasK := s.flags.Changed("n-neighbors"); {
	case hasK && s.flags.Changed("radius"):
		return usagef("give --n-neighbors or --radius, not both")
	case hasK && s.k < 1:
		return usagef("--n-neighbors is %d, but must be at least 1", s.k)
	case len(args) == 1 && !s.input.isZero():
		return usagef("the flags for reading DATA need DATA")
	}
	inputs := []namedPath{{"MODEL", args[0]}}
	if len(args) > 1 {
		inputs = append(inputs, namedPath{"DATA", args[1]})
	}
	return s.output.check(inputs)
}

func (s *searchFlags) run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	if err := s.check(args); err != nil {
		return err
	}
	m, err := loadModel(args[0])
	if err != nil {
		return err
	}
	if !lastStepIs[searcher](m) {
		return m.errUnsupported(args[0], "kneighbors")
	}
	status := newStatus(stderr)
	defer status.close()
	ctx = s.backend.context(ctx)
	var found neighbors.Neighbors
	query := func(x *data.Matrix) (err error) {
		status.show("searching", 0, 0)
		found, err = s.search(ctx, m.last(), x)
		return inParameterNames(err, m.last().spec())
	}
	var in *input
	if len(args) == 1 {
		err = query(nil)
	} else if in, err = s.input.open(ctx, args[1], status, needs{model: m, byRow: true}); err == nil {
		err = m.withLastStepInput(ctx, in, query)
	}
	if err != nil {
		return err
	}
	status.close()
	if len(found.Indices) == 0 && s.output.path != "" {
		return errors.New("no row has a neighbour within --radius, so there is nothing to write")
	}
	return s.output.write(ctx, stdout, nil, pairsOf(found))
}

// search queries the training rows themselves if x is nil.
func (s *searchFlags) search(ctx context.Context, step fitted, x *data.Matrix) (_ neighbors.Neighbors, err error) {
	var opened any = step.model
	if _, searches := opened.(searchIndex); !searches {
		results := reflect.ValueOf(opened).MethodByName("Index").Call([]reflect.Value{reflect.ValueOf(ctx)})
		opened = results[0].Interface()
		err, _ = results[1].Interface().(error)
	}
	if err != nil {
		return neighbors.Neighbors{}, err
	}
	if closer, ok := opened.(io.Closer); ok {
		defer func() { err = errors.Join(err, closer.Close()) }()
	}
	switch index, byRadius := opened.(searchIndex), s.flags.Changed("radius"); {
	case byRadius && x == nil:
		return index.TrainingRadiusNeighbors(ctx, s.radius)
	case byRadius:
		return index.RadiusNeighbors(ctx, x, s.radius)
	case x == nil:
		return index.TrainingKNeighbors(ctx, s.k)
	default:
		return index.KNeighbors(ctx, x, s.k)
	}
}

func pairsOf(found neighbors.Neighbors) result {
	rows := hostmemory.Make[int](len(found.Indices))[:0]
	for row := range found.Len() {
		rows = append(rows, slices.Repeat([]int{row}, found.Offsets[row+1]-found.Offsets[row])...)
	}
	return result{main: []dataio.Column{integers("row", rows), integers("neighbor", found.Indices), dataio.FloatColumn("distance", found.Distances)}}
}
