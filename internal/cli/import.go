package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/ensemble/importer"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/sys/atomicfile"
)

// importing is a call of the verb import.
type importing struct {
	out, categories string
	classNames      []string
	iterations      int
}

func importCommand() command {
	return command{
		name: "import", arguments: []string{"FILE"}, purpose: "Convert a model of XGBoost or LightGBM",
		details: "FILE is from save_model: XGBoost's JSON or UBJSON, or LightGBM's text. It may be gzipped, and have any name.\n" +
			"The other commands then take MODEL as they take one from 'gpuaccel fit'.",
		examples: []string{"gpuaccel import xgboost.ubj --out churn.model", "gpuaccel predict-proba churn.model customers.csv"},
		define: func(flags *pflag.FlagSet) action {
			c := new(importing)
			flags.StringVar(&c.out, "out", "", "save the `MODEL` to this file")
			flags.IntVar(&c.iterations, "iterations", 0, "keep only the first `N` boosting rounds (default: those that the saved object's predict uses)")
			flags.StringVar(&c.categories, "category-names", "", "a `JSON` file such as {\"city\": [\"Lima\", \"Oslo\"]}, with the text of each code, in place of all that FILE has")
			flags.StringSliceVar(&c.classNames, "class-names", nil, "a classifier's `NAMES`, in the order of its labels")
			return c.run
		},
	}
}

func (c *importing) run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	switch {
	case c.out == "":
		return usagef("--out is missing; it names the file to save the model in")
	case c.iterations < 0:
		return usagef("--iterations must be at least 1")
	}
	inputs := []namedPath{{"FILE", args[0]}, {"--category-names", c.categories}}
	if err := checkModelName(c.out); err != nil {
		return usagef("--out %s: the model is saved in a format of its own, so name it like imported.model", c.out)
	}
	if err := checkOutputs(inputs, namedPath{"--out", c.out}); err != nil {
		return err
	}
	imported, err := c.read(ctx, args[0])
	if err != nil {
		return err
	}
	m := &model{imported, stepsOf(imported)}
	if err := m.save(ctx, c.out); err != nil {
		return err
	}
	if writesTo(c.out, stdout) {
		stdout = stderr
	}
	if coded := codedColumns(m); coded != nil {
		fmt.Fprintf(stderr, "gpuaccel: warning: these columns are categories with no names, so DATA must hold the numbers that the model was trained on, unless --category-names names them: %s\n", listed(coded))
	}
	_, err = io.WriteString(stdout, section(m.name(), append(importSummary(m.last()), field{"columns", imported.NFeaturesIn()})))
	return err
}

func (c *importing) read(ctx context.Context, path string) (estimator.Model, error) {
	categories, err := readCategories(c.categories)
	if err != nil {
		return nil, err
	}
	file, err := atomicfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	imported, err := importer.Read[estimator.Model](ctx, file, importer.Options{Iterations: c.iterations, Categories: categories, ClassNames: c.classNames})
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read %s: %w", path, failure.Err)
	}
	if errors.As(err, new(*data.SettingError)) {
		return nil, inFlagNames(err)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot import %s: %w", path, errors.Unwrap(err)) // without the name of the Go function
	}
	return imported, nil
}

// readCategories reads the file of --category-names, if there is one. A category may be a string, a number or a boolean.
func readCategories(path string) (categories map[string][]string, err error) {
	if path == "" {
		return nil, nil
	}
	content, err := readUnicode(path)
	if err != nil {
		return nil, fmt.Errorf("--category-names takes a JSON file: %w", err)
	}
	var lists map[string][]json.RawMessage
	if err := json.Unmarshal(content, &lists); err != nil || lists == nil {
		return nil, usagef(`--category-names %s must be a JSON object with a list for each column, such as {"city": ["Lima", "Oslo"]}`, path)
	}
	categories = map[string][]string{}
	for name, list := range lists {
		for _, value := range list {
			text := string(value)
			if strings.ContainsAny(text[:1], "[{n") {
				return nil, usagef("--category-names %s: %.40s, in the list of %.80q, is not text, a number or a boolean", path, text, name)
			}
			_ = json.Unmarshal(value, &text) // which changes only a string
			categories[name] = append(categories[name], text)
		}
	}
	return categories, nil
}

func (f fitted) isImported() bool { return f.spec().Adopt != nil }

// attributeOf returns the value of a model's attribute, or nil if it has none of that name.
func attributeOf(m estimator.Model, name string) any {
	for _, a := range estimator.Describe(m).State {
		if a.Name == name && a.Show != nil {
			return a.Show()
		}
	}
	return nil
}

func importSummary(f fitted) []field {
	rounds := fmt.Sprint(attributeOf(f.model, "n_iter"))
	if all := attributeOf(f.model, "n_iter_in_file"); all != attributeOf(f.model, "n_iter") {
		rounds = fmt.Sprintf("the first %s of %v", rounds, all)
	}
	return []field{{"imported from", attributeOf(f.model, "source")}, {"objective", attributeOf(f.model, "objective")}, {"iterations", rounds}, {"trees", attributeOf(f.model, "n_trees")}}
}

// codedColumns returns the names, or else the positions, of the categorical columns that take numbers.
func codedColumns(m *model) (names []string) {
	fields := m.names().Schema.All()
	for _, col := range attributeOf(m.last().model, "coded_features").([]int) {
		if name := strconv.Itoa(col); fields == nil {
			names = append(names, name)
		} else {
			names = append(names, fields[col].Name)
		}
	}
	return names
}
