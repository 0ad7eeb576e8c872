// Package cli is the gpuaccel command: its verbs, their flags and their output. docs/command.md is its manual.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/gpuaccel/gpuaccel/internal/sys/atomicfile"
)

// grace is how long an interrupted command has to stop by itself.
const grace = time.Second

// Main runs the command with the arguments of the process, and exits with its status.
func Main() {
	launchIfAsked(os.Args[1:])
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
