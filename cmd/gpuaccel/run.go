package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/spf13/pflag"
)

const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130

	interruptedMessage = "gpuaccel: interrupted"
)

// command is one verb of the program.
type command struct {
	name      string
	arguments []string
	purpose   string
	details   string
	examples  []string
	// define declares the flags, and returns what to do once they are parsed.
	define func(*pflag.FlagSet) action
}

type action func(ctx context.Context, args []string, stdout, stderr io.Writer) error

func commands() []command {
	return []command{
		fitCommand(),
		applyCommand("predict", "Give each row's label", "labels.npy"),
		applyCommand("predict-proba", "Give each row's probability of each class", "probabilities.npy"),
		applyCommand("transform", "Map rows into the model's space, such as distances to centres", "mapped.npy"),
		inspectCommand(),
		launchCommand(),
		doctorCommand(),
	}
}

// usageError is a mistake in the command line, rather than a failure to carry it out.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// run carries out a command line and returns the exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) (status int) {
	defer func() {
		// Left alone, a panic would exit with the status that blames the user.
		if bug := recover(); bug != nil {
			fmt.Fprintf(stderr, "gpuaccel: internal error; please report it: %v\n%s", bug, debug.Stack())
			status = exitFailure
		}
	}()
	if len(args) == 0 {
		fmt.Fprint(stderr, overview())
		return exitUsage
	}
	helpLine, err := dispatch(ctx, args, stdout, stderr)
	_, misused := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(stderr, interruptedMessage)
		return exitInterrupted
	case misused:
		fmt.Fprintf(stderr, "gpuaccel: %v\nSee '%s'.\n", err, helpLine)
		return exitUsage
	default:
		fmt.Fprintf(stderr, "gpuaccel: %v\n", err)
		return exitFailure
	}
}

// dispatch also returns the command line that gives the most relevant help.
func dispatch(ctx context.Context, args []string, stdout, stderr io.Writer) (helpLine string, err error) {
	if isHelp(args[0]) {
		if len(args) == 1 || isHelp(args[1]) {
			_, err := io.WriteString(stdout, overview())
			return "", err
		}
		args = []string{args[1], "--help"}
	}
	var names []string
	for _, c := range commands() {
		if c.name == args[0] {
			return "gpuaccel " + c.name + " --help", c.run(ctx, args[1:], stdout, stderr)
		}
		names = append(names, c.name)
	}
	return "gpuaccel --help", usagef("unknown command %q; start with one of %s", args[0], strings.Join(names, ", "))
}

func isHelp(arg string) bool { return arg == "help" || arg == "--help" || arg == "-h" }

func (c command) run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := pflag.NewFlagSet(c.name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SortFlags = false
	act := c.define(flags)
	wantsHelp := flags.BoolP("help", "h", false, "show this help")
	err := flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
		if value == "" { // usually an unset shell variable, which must not pass for an absent flag
			return fmt.Errorf("--%s is empty", flag.Name)
		}
		return flags.Set(flag.Name, value)
	})
	switch given := flags.Args(); {
	case err != nil:
		return usageError{err}
	case *wantsHelp:
		_, err := io.WriteString(stdout, c.help(flags))
		return err
	case len(given) < len(c.arguments):
		return usagef("%s is missing; usage: %s", c.arguments[len(given)], c.synopsis())
	case len(given) > len(c.arguments):
		return usagef("unexpected argument %q; usage: %s", given[len(c.arguments)], c.synopsis())
	default:
		return act(ctx, given, stdout, stderr)
	}
}
