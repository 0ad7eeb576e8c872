package memres

import (
	"errors"
	"fmt"
)

// ErrOutOfMemory matches every [*OutOfMemoryError] with [errors.Is].
var ErrOutOfMemory = errors.New("out of device memory")

// OutOfMemoryError is a request that a [Resource] could not meet.
type OutOfMemoryError struct {
	Device  int  // the device's ordinal
	Bytes   int  // the requested size
	Limited bool // a limit refused it; the device itself may have room

	limit string // names the limit, and how much of it was in use
}

func (e *OutOfMemoryError) Error() string {
	text := fmt.Sprintf("%v: GPU %d cannot provide %d more bytes", ErrOutOfMemory, e.Device, e.Bytes)
	switch {
	case e.limit != "":
		return text + " within " + e.limit
	case e.Limited:
		return text + " within its limit"
	default:
		return text
	}
}

// Unwrap returns [ErrOutOfMemory].
func (e *OutOfMemoryError) Unwrap() error { return ErrOutOfMemory }

func overLimit(device, bytes int, setBy string, limit, used int) error {
	return &OutOfMemoryError{Device: device, Bytes: bytes, Limited: true,
		limit: fmt.Sprintf("the limit of %d bytes set by %s (%d in use)", limit, setBy, used)}
}
