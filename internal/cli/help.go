package cli

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
)

func overview() string {
	var list strings.Builder
	for _, c := range commands() {
		fmt.Fprintf(&list, "  %-19s%s\n", c.name, c.purpose)
	}
	return `gpuaccel runs scikit-learn's estimators on CSV, Parquet, Arrow and .npy files, on the GPU if there is one.

Usage:
  gpuaccel COMMAND [arguments] [flags]

Commands:
` + list.String() + `
Examples:
  gpuaccel fit TableVectorizer,LogisticRegression penguins.csv --target species --out penguins.model
  gpuaccel predict penguins.model new.csv --out predicted.csv
  gpuaccel fit PCA,UMAP,HDBSCAN embeddings.parquet --set pca__n_components=50 --result map.csv
  gpuaccel plot map.csv --out map.png
  gpuaccel help fit
  gpuaccel help KMeans
`
}

func (c command) synopsis() string {
	if c.name == launchName { // whose flags cannot follow its arguments
		return "gpuaccel run [flags] -- PROGRAM [ARGS]"
	}
	words := append([]string{"gpuaccel", c.name}, c.arguments...)
	if c.optional != "" {
		words = append(words, "["+c.optional+"]")
	}
	return strings.Join(words, " ") + " [flags]"
}

func (c command) help(flags *pflag.FlagSet) string {
	const switchValues = "[=true|false]" // pflag shows it after every switch
	usages := strings.ReplaceAll(flags.FlagUsages(), switchValues, strings.Repeat(" ", len(switchValues)))
	return fmt.Sprintf("%s.\n\nUsage:\n  %s\n\n%s\n\nFlags:\n%s\nExamples:\n  %s\n",
		c.purpose, c.synopsis(), c.details, usages, strings.Join(c.examples, "\n  "))
}

func namesFor(t estimator.Task, separator string) string {
	var names []string
	for _, e := range registry() {
		if e.task == t {
			names = append(names, e.name)
		}
	}
	return strings.Join(names, separator)
}

func estimatorList() (text string) {
	for _, t := range estimator.Tasks() {
		text += fmt.Sprintf("  %-19s%s\n", t, namesFor(t, ", "))
	}
	return text
}

func (e class) help() string {
	var settings []field
	var others []string
	for _, d := range newStep(e, nil).params.declared {
		if d.role == param.Ignored {
			if only := d.wanted(); !strings.Contains(only, " ") { // any other value would change the answer
				d.name += "=" + only
			}
			others = append(others, d.name)
			continue
		}
		text := d.wanted()
		if d.value != nil {
			shown, _ := json.Marshal(d.value) // a number, a word or a list
			text += fmt.Sprintf(" (default %s)", shown)
		}
		settings = append(settings, field{d.name, text})
	}
	example := "gpuaccel fit " + e.name + " data.csv"
	switch s := newStep(e, nil); {
	case s.spec.TakesCorpus():
		example += " --select COLUMN"
	case e.task.NeedsTarget():
		example += " --target COLUMN"
	case s.learnsFromTarget():
		example += " [--target COLUMN]"
	}
	ignored := ""
	if others != nil {
		ignored = "Also accepted, since they cannot change the answer: " + strings.Join(others, ", ") + "\n\n"
	}
	return fmt.Sprintf("%s, for %s.\n\n%s\n%sExample:\n  %s --set %s=VALUE --out saved.model\n",
		e.name, e.task, section("Parameters, with the meanings and defaults of scikit-learn or umap-learn:", settings),
		ignored, example, settings[0].name)
}
