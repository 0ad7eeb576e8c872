package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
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
  gpuaccel fit LogisticRegression flowers.csv --target species --out flowers.model
  gpuaccel predict flowers.model new.csv --out predicted.csv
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

func namesFor(t task, separator string) string {
	var names []string
	for _, e := range registry {
		if e.task == t {
			names = append(names, e.name)
		}
	}
	return strings.Join(names, separator)
}

func estimatorList() (text string) {
	for _, t := range []task{clustering, projection, embedding, scaling, regression, classification, search} {
		text += fmt.Sprintf("  %-16s%s\n", t, namesFor(t, ", "))
	}
	return text
}

func (e estimator) help() string {
	var settings []field
	var others []string
	for _, d := range newStep(e, nil).params.declared {
		if d.role == harmless {
			others = append(others, d.name)
		} else {
			settings = append(settings, field{d.name, d.wanted()})
		}
	}
	example := "gpuaccel fit " + e.name + " data.csv"
	if e.task.needsTarget() {
		example += " --target COLUMN"
	}
	return fmt.Sprintf("%s, for %s.\n\n%s\nAlso accepted, since they cannot change the answer: %s\n\nExample:\n  %s --set %s=VALUE --out saved.model\n",
		e.name, e.task, section("Parameters, with the meanings and defaults of scikit-learn or umap-learn:", settings),
		strings.Join(others, ", "), example, settings[0].name)
}
