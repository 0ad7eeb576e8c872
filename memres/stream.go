package memres

import (
	"errors"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
)

// Stream is a queue of work on one device. Allocations are ordered on it.
type Stream driverStream

// The alias keeps an internal name out of go doc.
type driverStream = cuda.Stream

// NewStream creates a non-blocking stream on the device with this ordinal.
func NewStream(device int) (*Stream, error) {
	d, err := cuda.Lookup(device)
	if err != nil {
		return nil, err
	}
	s, err := d.NewStream()
	return (*Stream)(s), err
}

func (s *Stream) open() (*cuda.Stream, error) {
	if s.Handle() == 0 {
		return nil, errors.New("memres: the stream is nil or closed; make one with NewStream")
	}
	return (*cuda.Stream)(s), nil
}

// Device returns the ordinal of the stream's device, or -1 if the stream is closed.
func (s *Stream) Device() int {
	if s.Handle() == 0 {
		return -1
	}
	return (*cuda.Stream)(s).Device().Ordinal
}

// Handle returns the CUstream, which belongs to the device's primary context, or 0 if it is closed.
func (s *Stream) Handle() uintptr {
	if s == nil {
		return 0
	}
	return (*cuda.Stream)(s).Handle()
}

// Synchronize waits for all the work queued on the stream.
func (s *Stream) Synchronize() error {
	stream, err := s.open()
	if err != nil {
		return err
	}
	return stream.Synchronize()
}

// Close waits for the queued work and destroys the stream. Closing again does nothing.
// A [Resource] must not close the streams that it is given.
func (s *Stream) Close() error {
	if s.Handle() == 0 {
		return nil
	}
	err := (*cuda.Stream)(s).Close()
	*s = Stream{}
	return err
}
