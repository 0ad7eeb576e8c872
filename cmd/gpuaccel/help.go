package main

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

func overview() string {
	var list strings.Builder
	for _, c := range commands() {
		fmt.Fprintf(&list, "  %-15s%s\n", c.name, c.purpose)
	}
	return `gpuaccel runs scikit-learn's estimators on .npy files, on the GPU if there is one.

Usage:
  gpuaccel COMMAND [arguments] [flags]

Commands:
` + list.String() + `
Examples:
  gpuaccel fit KMeans points.npy --set n_clusters=10 --out points.model
  gpuaccel predict points.model new.npy --out labels.npy
  gpuaccel fit --help
`
}

func (c command) synopsis() string {
	if c.name == launchName { // whose flags cannot follow its arguments
		return "gpuaccel run [flags] -- PROGRAM [ARGS]"
	}
	return strings.Join(append([]string{"gpuaccel", c.name}, c.arguments...), " ") + " [flags]"
}

func (c command) help(flags *pflag.FlagSet) string {
	const switchValues = "[=true|false]" // pflag shows it after every switch
	usages := strings.ReplaceAll(flags.FlagUsages(), switchValues, strings.Repeat(" ", len(switchValues)))
	return fmt.Sprintf("%s.\n\nUsage:\n  %s\n\n%s\n\nFlags:\n%s\nExamples:\n  %s\n",
		c.purpose, c.synopsis(), c.details, usages, strings.Join(c.examples, "\n  "))
}
