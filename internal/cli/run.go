// Package cli is the gpuaccel command: its verbs, their flags and their output. docs/command.md is its manual.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/internal/sys/atomicfile"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// grace is how long an interrupted command has to stop by itself.
const grace = time.Second

// Main runs the command with the arguments of the process, and exits with its status.
func Main() {
	launchIfAsked(os.Args[1:])
	hostmemory.LimitCollector()
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := make(chan int, 2)
	go func() { status <- run(ctx, os.Args[1:], os.Stdout, os.Stderr) }()
	go func() {
		// A long read or a blocked pipe does not notice the context.
		<-ctx.Done()
		time.Sleep(grace)
		atomicfile.Abandon()
		fmt.Fprintln(os.Stderr, interruptedMessage)
		status <- exitInterrupted
	}()
	os.Exit(<-status)
}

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
	optional  string // an argument that may follow them
	purpose   string
	details   string
	examples  []string
	// define declares the flags, and returns what to do once they are parsed.
	define func(*pflag.FlagSet) action
}

type action func(ctx context.Context, args []string, stdout, stderr io.Writer) error

func commands() []command {
	all := []command{fitCommand(), importCommand()}
	for _, m := range methods {
		all = append(all, m.command())
	}
	return append(all, kNeighborsCommand(), scoreCommand(), cvCommand(), termsCommand(), plotCommand(), dendrogramCommand(), inspectCommand(), launchCommand(), doctorCommand(), versionCommand())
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
		fmt.Fprintf(stderr, "gpuaccel: %s\n", withOptionsAsFlags(err))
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
		if e, err := findEstimator(args[1]); err == nil {
			_, err := io.WriteString(stdout, e.help())
			return "", err
		}
		args = []string{args[1], "--help"}
	}
	if args[0] == "--version" {
		args = append([]string{"version"}, args[1:]...)
	}
	var names []string
	for _, c := range commands() {
		if c.name == args[0] {
			return "gpuaccel " + c.name + " --help", c.run(ctx, args[1:], stdout, stderr)
		}
		names = append(names, c.name)
	}
	if e, err := findEstimator(args[0]); err == nil {
		return "gpuaccel fit --help", usagef("%s is an estimator; did you mean 'gpuaccel fit %[1]s'?", e.name)
	}
	return "gpuaccel --help", usagef("unknown command %q; %s", args[0], suggest(args[0], names, "start with one of"))
}

func isHelp(arg string) bool { return arg == "help" || arg == "--help" || arg == "-h" }

func (c command) run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := pflag.NewFlagSet(c.name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SortFlags = false
	act := c.define(flags)
	wantsHelp := flags.BoolP("help", "h", false, "show this help")
	err := flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
		// An empty value is usually an unset shell variable, which must not pass for an absent flag.
		if value == "" && flag.Name != missingFlag {
			return fmt.Errorf("--%s is empty", flag.Name)
		}
		return flags.Set(flag.Name, value)
	})
	most := len(c.arguments) + len(strings.Fields(c.optional))
	switch given := flags.Args(); {
	case err != nil:
		return usageError{explainFlag(err, flags)}
	case *wantsHelp:
		_, err := io.WriteString(stdout, c.help(flags))
		return err
	case len(given) < len(c.arguments):
		return usagef("%s is missing; usage: %s", c.arguments[len(given)], c.synopsis())
	case len(given) > most:
		return usagef("unexpected argument %q; usage: %s", given[most], c.synopsis())
	default:
		return hostmemory.Catch(func() error { return act(ctx, given, stdout, stderr) })
	}
}

// explainFlag adds to the error for an unknown flag what was probably meant.
func explainFlag(err error, flags *pflag.FlagSet) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	name := cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName())
	if flags.Lookup("set") != nil {
		for _, e := range registry() {
			for _, parameter := range newStep(e, nil).params.names() {
				if letters(parameter) == letters(name) && flags.Lookup(name) == nil {
					return fmt.Errorf("%w; did you mean --set %s=VALUE?", err, parameter)
				}
			}
		}
	}
	var names []string
	flags.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	meant, found := closest(name, names)
	if usual := usualNames[name]; flags.Lookup(usual) != nil {
		meant, found = usual, true
	}
	if found {
		return fmt.Errorf("%w; did you mean --%s?", err, meant)
	}
	return err
}

// usualNames is what other programs call some flags.
var usualNames = map[string]string{
	"o": "out", "output": "out", "columns": "select", "sep": "delimiter", "color": "labels", "colour": "labels", "no-header": "header",
	"na-values": missingFlag, "date-format": "time-format", "categorical": "categories", "dropna": "drop-missing",
}
