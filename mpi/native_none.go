//go:build !linux || !(amd64 || arm64) || nogpu

package mpi

import (
	"errors"
	"fmt"
)

var errUnsupported = fmt.Errorf("%w: this build cannot load MPI; build for linux/amd64 or linux/arm64, without the nogpu tag", errors.ErrUnsupported)

func openLibrary(string, bool) (sharedObject, error) { return sharedObject{}, errUnsupported }

// invoke is never reached, since no library opens.
func invoke(uintptr, ...uintptr) int32 { return -1 }

func keepSignals() (restore func()) { return func() {} }
