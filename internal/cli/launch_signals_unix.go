//go:build linux || darwin

package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

var forwardedSignals = []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM}

// reachedChildToo reports whether a signal looks like a key press, which the terminal sends to its
// whole foreground group. Such a signal is not forwarded, since many programs take a second Ctrl-C as an order
// to quit without cleaning up.
func reachedChildToo(s os.Signal) bool {
	if s != unix.SIGINT && s != unix.SIGQUIT {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == unix.Getpgrp()
}
