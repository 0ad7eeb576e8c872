package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
)

// method is a command that calls one of a model's methods, and gives a result for each row of DATA.
type method struct {
	name, purpose, exampleOutput string
	offered                      func(*model) bool
	call                         func(*model, context.Context, *data.Matrix) (result, error)
}

const inverseName = "inverse-transform"

var methods = []method{
	{"predict", "Give each row's cluster, class, value or log density, or whether it is an outlier", "predicted.csv", predicts, (*model).predict},
	{"predict-proba", "Give each row's probability of each class or component", "probabilities.csv", givesProbabilities, (*model).predictProba},
	{"decision-function", "Give each row's raw score for each class, or as an outlier", "scores.csv", decides, (*model).decisionFunction},
	{"transform", "Map rows into the model's space", "mapped.parquet", lastStepIs[estimators.Transformer], (*model).transform},
	{inverseName, "Map rows back from the model's space", "restored.csv", inverts, (*model).inverseTransform},
}

// lastStepIs reports whether the last step of a model implements the interface I.
func lastStepIs[I any](m *model) bool {
	_, ok := m.last().model.(I)
	return ok
}

func predicts(m *model) bool {
	return lastStepIs[estimators.Predictor[[]int]](m) || lastStepIs[estimators.Predictor[[]float64]](m) || lastStepIs[estimator.DensityModel](m)
}

func givesProbabilities(m *model) bool {
	return lastStepIs[probaPredictor](m) || lastStepIs[mixtureModel](m)
}

func decides(m *model) bool {
	return lastStepIs[decisionScorer](m) || lastStepIs[estimator.OutlierDetector](m)
}

func inverts(m *model) bool {
	return !slices.ContainsFunc(m.steps, func(s fitted) bool {
		_, ok := s.model.(invertible)
		return !ok
	})
}

// errUnsupported is the error for a command that a model has no method for. It lists those that it has.
func (m *model) errUnsupported(path, command string) error {
	var offered []string
	for _, method := range methods {
		if method.offered(m) {
			offered = append(offered, method.name)
		}
	}
	if lastStepIs[searcher](m) {
		offered = append(offered, "kneighbors")
	}
	advice := "use " + strings.Join(offered, " or ")
	if offered == nil {
		result := "clusters"
		if m.last().task == estimator.Embedding {
			result = "embedding"
		}
		advice = "'gpuaccel fit --result' gives the " + result + " of its training rows"
	}
	return usagef("%s is a %s model, which has no %s; %s", path, m.name(), command, advice)
}

const modelHelp = `MODEL is from 'gpuaccel fit --out'. Its columns are found in DATA by name, so their order does not matter
and others are ignored. Where either has no names, they are taken in order.`

// application is a call of one of a saved model's methods.
type application struct {
	method
	input    *inputFlags
	output   *outputFlags
	backend  *backendChoice
	explains bool // predict --contributions
}

func (m method) command() command {
	details := modelHelp
	if m.name == inverseName {
		details = "MODEL is from 'gpuaccel fit --out', and DATA has the columns that 'gpuaccel transform' gives."
	}
	return command{
		name: m.name, arguments: []string{"MODEL", "DATA"}, purpose: m.purpose,
		details: dataHelp + "\n" + details + "\nWithout --out, each row is printed on a line, with commas between its values.",
		examples: []string{
			fmt.Sprintf("gpuaccel %s saved.model new.csv", m.name),
			fmt.Sprintf("gpuaccel %s saved.model new.csv --keep id --out %s", m.name, m.exampleOutput),
		},
		define: func(flags *pflag.FlagSet) action {
			output := defineOutput(flags, "out", "save the rows to a `FILE`").keeping(flags)
			a := &application{method: m, output: output, backend: backendFlag(flags), input: defineInput(flags)}
			if m.name == "predict" {
				flags.BoolVar(&a.explains, "contributions", false, "for a model of trees, add what each column contributes to the row's raw score (TreeSHAP)")
			}
			return a.run
		},
	}
}

func (a *application) run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	modelPath, dataPath := args[0], args[1]
	m, err := loadModel(modelPath)
	if err != nil {
		return err
	}
	if !a.offered(m) {
		return m.errUnsupported(modelPath, a.name)
	}
	if a.explains && !lastStepIs[explainer](m) {
		return usagef("--contributions is for models of trees, and %s is a %s model", modelPath, m.name())
	}
	err = a.output.check([]namedPath{{"MODEL", modelPath}, {"DATA", dataPath}})
	if err == nil && a.name == "predict" && !a.explains && m.last().task == estimator.Classification {
		err = a.output.checkText(m.names().Classes)
	}
	if err != nil {
		return err
	}
	status := newStatus(stderr)
	defer status.close()
	need := needs{kept: a.output.kept, byRow: true}
	if a.name != inverseName {
		need.model = m
	}
	in, err := a.input.open(ctx, dataPath, status, need)
	if err != nil {
		return err
	}
	kept, err := a.output.keep(in)
	if err != nil {
		return err
	}
	status.show(a.name, 0, 0)
	r, err := a.apply(a.backend.context(ctx), m, in)
	if err != nil {
		return err
	}
	status.close()
	return a.output.write(ctx, stdout, kept, r)
}

func (a *application) apply(ctx context.Context, m *model, in *input) (r result, err error) {
	call := func(x *data.Matrix) (err error) {
		if r, err = a.call(m, ctx, x); err == nil && a.explains {
			r, err = m.withContributions(ctx, x, r)
		}
		return inParameterNames(err, m.last().spec())
	}
	var f features
	if a.name != inverseName {
		err = m.withLastStepInput(ctx, in, call)
	} else if f, err = in.outputsOf(m); err == nil {
		err = f.locate(call(f.x))
	}
	return r, err
}
