package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/sys/wording"
)

type fitFlags struct {
	target, weights []string
	nameBy          []string
	assignments     []string
	params, out     string
	input           *inputFlags
	result          *outputFlags
	backend         *backendChoice
	mpi             bool
}

func fitCommand() command {
	return command{
		name: "fit", arguments: []string{"ESTIMATOR", "DATA"}, purpose: "Fit an estimator, or a pipeline of them, to the rows of a file",
		details: dataHelp + "\n\nESTIMATOR is one of these, in any letter case. 'gpuaccel help ESTIMATOR' lists its parameters.\n" + estimatorList() +
			"\nSeveral, with commas between, make a pipeline. Where steps share a parameter, write step__parameter.\n" +
			"For a table with missing values, categories or dates, put " + vectorizer + " first.",
		examples: []string{
			"gpuaccel fit KMeans points.npy --set n_clusters=10 --out points.model --result labels.npy",
			"gpuaccel fit LogisticRegression flowers.csv --target species --drop id --out flowers.model",
			"gpuaccel fit TableVectorizer,LogisticRegression penguins.csv --target species --out penguins.model",
			"gpuaccel fit TfidfVectorizer,LogisticRegression reviews.csv --select text --target topic --out topics.model",
			"gpuaccel fit StandardScaler,Ridge homes.csv --target price,rent --set alpha=10 --out homes.model",
			"gpuaccel fit IsolationForest payments.csv --keep id --set contamination=0.01 --result scores.csv",
			"gpuaccel fit PCA,UMAP,HDBSCAN texts.parquet --select embedding --keep title --name-by title --set pca__n_components=50 --result map.csv",
		},
		define: func(flags *pflag.FlagSet) action {
			f := new(fitFlags)
			f.defineTraining(flags)
			flags.StringVar(&f.out, "out", "", "save the fitted `MODEL`")
			f.result = defineOutput(flags, "result", "save the training rows' clusters, embedding, predictions or outlier scores to a `FILE`").keeping(flags)
			flags.StringArrayVar(&f.nameBy, "name-by", nil, "name each cluster by the most distinctive terms of this `COLUMN` of documents")
			f.backend = backendFlag(flags)
			flags.BoolVar(&f.mpi, "mpi", false, "fit one model to the files of all MPI ranks; {rank} in a file's name is each one's number")
			f.input = defineInput(flags).droppingMissing(flags, "target or weight")
			return f.run
		},
	}
}

// defineTraining defines the flags that cv shares.
func (f *fitFlags) defineTraining(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.target, "target", nil, "what to predict, from `COLUMNS|FILE`; by default, an svmlight file's labels")
	flags.StringArrayVar(&f.weights, "weights", nil, "each row's weight, from a `COLUMN|FILE`")
	flags.StringArrayVar(&f.assignments, "set", nil, "one parameter, as `name=value`; repeatable, and overrides --params")
	flags.StringVar(&f.params, "params", "", "parameters, as an object in `FILE.json`")
}

func (f *fitFlags) run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	if f.mpi {
		return f.runOnRanks(ctx, args, stdout, stderr)
	}
	dataPath := args[1]
	p, err := f.prepare(args[0], dataPath)
	if err != nil {
		return err
	}
	status := newStatus(stderr)
	defer status.close()
	t, err := f.read(ctx, p, dataPath, status)
	if err != nil {
		return err
	}
	done, err := p.fit(f.backend.context(ctx), t)
	if err != nil {
		return err
	}
	if writesTo(f.out, stdout) || writesTo(f.result.path, stdout) {
		stdout = stderr // or the summary would end up inside the file
		status.close()
	}
	saved, err := f.save(ctx, done)
	if err != nil {
		return err
	}
	status.close()
	rows, cols := t.x.Dims()
	return done.report(stdout, rows, cols, saved)
}

// prepare makes every check that does not need the data.
func (f *fitFlags) prepare(names, dataPath string) (plan, error) {
	given, err := readParams(f.params, f.assignments)
	if err != nil {
		return nil, err
	}
	p, err := newPlan(names, given)
	if err != nil {
		return nil, err
	}
	switch err := p.checkTarget(f.target != nil || p.last().task.NeedsTarget() && mayHaveLabels(dataPath)); {
	case err != nil:
		return nil, err
	case f.result.path == "" && (f.result.kept != nil || f.result.format != ""):
		return nil, usagef("--keep and --format are for --result, which is missing")
	case f.nameBy != nil && p.last().task != estimator.Clustering:
		return nil, usagef("%s is for clusters, which %s does not find; 'gpuaccel terms' takes any labels", nameByFlag, p.last().name)
	case f.nameBy != nil && f.mpi:
		return nil, usagef("%s needs all the documents in one process; use 'gpuaccel terms' on the results", nameByFlag)
	case f.result.path != "" && p.last().task == estimator.Search:
		return nil, usagef("%s has no --result; save it with --out, and use 'gpuaccel kneighbors'", p.last().name)
	}
	inputs := slices.Concat([]namedPath{{"DATA", dataPath}, {"--params", f.params}}, asFiles("--target", f.target), asFiles("--weights", f.weights))
	for _, s := range p {
		inputs = append(inputs, s.params.files...)
	}
	return p, cmp.Or(f.result.check(inputs, namedPath{"--out", f.out}), checkModelName(f.out))
}

func (f *fitFlags) read(ctx context.Context, p plan, path string, status *status) (*training, error) {
	in, err := f.input.open(ctx, path, status, needs{
		plan: p, sources: slices.Concat(f.target, f.weights), kept: slices.Concat(f.result.kept, f.nameBy), byRow: f.result.path != "",
	})
	if err != nil {
		return nil, err
	}
	t := &training{wantsResult: f.result.path != "", status: status}
	target, err := in.targetFor(p, f.target)
	if err != nil {
		return nil, err
	}
	if t.y, t.weights, err = in.targetsAndWeights(ctx, target, f.weights, p.targetKind(), nil); err != nil {
		return nil, err
	}
	if t.kept, err = f.result.keep(in); err != nil {
		return nil, err
	}
	if t.documents, err = in.namingDocuments(f.nameBy); err != nil {
		return nil, err
	}
	if t.features, err = in.features(p); err != nil {
		return nil, err
	}
	if f.nameBy == nil && !f.mpi && p.namesClusters() {
		t.documents = t.features
	}
	if p.last().task == estimator.Classification {
		return t, f.result.checkText(t.y.classes.Names)
	}
	return t, nil
}

// save writes the outputs, and returns what the summary says of them.
func (f *fitFlags) save(ctx context.Context, done *fitting) ([]field, error) {
	done.status.show("writing", 0, 0)
	saved := []field{{"model", cmp.Or(f.out, "not saved; give --out")}}
	if f.out != "" {
		if err := done.model.save(ctx, f.out); err != nil {
			return nil, err
		}
	}
	if !done.wantsResult {
		return saved, nil
	}
	return append(saved, field{"result", f.result.path}), f.result.write(ctx, nil, done.kept, done.result)
}

// report prints the summary of a fit to rows x cols, and then warns of each step that did not converge.
func (f *fitting) report(stdout io.Writer, rows, cols int, saved []field) error {
	title := fmt.Sprintf("Fitted %s to %s x %s", f.model.name(), wording.Count(rows, "row"), wording.Count(cols, "column"))
	if _, err := io.WriteString(stdout, f.sections(title, saved)+f.clusterSummary()); err != nil {
		return err
	}
	for _, s := range f.model.steps {
		if m, ok := s.model.(iterative); ok && !m.Converged() {
			f.status.warn("%s did not converge; raise max_iter or tol, with --set", s.name)
		}
	}
	return nil
}

func (f *fitting) sections(title string, saved []field) string {
	var inputs []field
	if columns := f.model.names().Columns; columns != nil {
		inputs = []field{{"columns", columns}}
	}
	if len(f.reports) == 1 {
		return section(title, slices.Concat(inputs, f.reports[0], saved))
	}
	text := section(title, slices.Concat(inputs, []field{{"time", f.took}}, saved))
	for i, s := range f.model.steps {
		if i > 0 && s.model.Placement() == f.model.steps[i-1].model.Placement() {
			f.reports[i][0].value = "the same"
		}
		text += section(s.name, f.reports[i])
	}
	return text
}
