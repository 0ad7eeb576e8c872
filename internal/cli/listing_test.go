package cli

import (
	"fmt"
	"testing"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/internal/testing/release/listing"
)

func TestTheCommandIsAsListed(t *testing.T) {
	var lines []string
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	for _, c := range commands() {
		add("command %s", c.name)
		for i, argument := range c.arguments {
			add("command %s argument %d %s", c.name, i+1, argument)
		}
		if c.optional != "" {
			add("command %s optional %s", c.name, c.optional)
		}
		flags := pflag.NewFlagSet(c.name, pflag.ContinueOnError)
		c.define(flags)
		flags.VisitAll(func(f *pflag.Flag) {
			if f.NoOptDefVal == "" {
				add("command %s --%s VALUE", c.name, f.Name)
			} else {
				add("command %s --%s", c.name, f.Name)
			}
			if f.Shorthand != "" {
				add("command %s -%s is --%s", c.name, f.Shorthand, f.Name)
			}
		})
	}
	for _, e := range registry() {
		for _, name := range newStep(e, nil).params.names() {
			add("estimator %s %s", e.name, name)
		}
	}
	for _, m := range allMetrics {
		add("metric %s", m.name)
	}
	for _, status := range []int{exitFailure, exitUsage, exitInterrupted} {
		add("status %d", status)
	}
	listing.Check(t, "command.txt", lines)
}
