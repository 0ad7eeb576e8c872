//go:build !linux && !darwin

package cli

import (
	"os"
	"syscall"
)

var forwardedSignals = []os.Signal{os.Interrupt, syscall.SIGTERM}

// reachedChildToo holds for Ctrl-C, which goes to every process on a console.
func reachedChildToo(s os.Signal) bool { return s == os.Interrupt }
