package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// The statuses that shells use.
const (
	exitCannotStart = 126
	exitNotFound    = 127
	exitSignalBase  = 128
)

func catchSignals() <-chan os.Signal {
	signals := make(chan os.Signal, 2*len(forwardedSignals))
	for _, s := range forwardedSignals {
		if !signal.Ignored(s) { // as under nohup, which must reach the child too
			signal.Notify(signals, s)
		}
	}
	return signals
}

// runChild runs a program on this process's own streams, forwards signals to it, and returns its exit
// status. An error is a failure to start it or to wait for it.
func runChild(program, env []string, signals <-chan os.Signal) (status int, err error) {
	child := exec.Command(program[0], program[1:]...)
	child.Env, child.Stdin, child.Stdout, child.Stderr = env, os.Stdin, os.Stdout, os.Stderr
	if err := child.Start(); err != nil {
		status = exitCannotStart
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			status = exitNotFound
		}
		if cause := errors.Unwrap(err); cause != nil {
			err = cause
		}
		return status, fmt.Errorf("cannot start %s: %w", program[0], err)
	}
	ended := make(chan error)
	go func() { ended <- child.Wait() }()
	for {
		select {
		case s := <-signals:
			if !reachedChildToo(s) {
				_ = child.Process.Signal(s) // it may have just ended
			}
		case err := <-ended:
			if child.ProcessState == nil {
				return exitFailure, err
			}
			if how, ok := child.ProcessState.Sys().(syscall.WaitStatus); ok && how.Signaled() {
				return exitSignalBase + int(how.Signal()), nil
			}
			return child.ProcessState.ExitCode(), nil
		}
	}
}
