package matrix

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/device/profile"
	"github.com/gpuaccel/gpuaccel/internal/sys/logging"
)

// ErrClosed is the use of device rows after Close.
var ErrClosed = errors.New("the device matrix is closed")

// Storage is the rows of a matrix, in host or device memory.
type Storage struct {
	host     Host // only the shape, if the rows are on a device
	resident *resident
}

// resident is contiguous rows in device memory. They are reference-counted: freed once closed and no call is using them.
type resident struct {
	device  *cuda.Device
	values  cuda.Ptr
	release func() error

	mutex  sync.Mutex
	users  int
	closed bool

	copying  sync.Mutex
	hostCopy *Host
}

// OnHost wraps host rows.
func OnHost(h Host) *Storage { return &Storage{host: h} }

// Adopt takes over an allocation of the session's, as a Storage that outlives the session.
func Adopt(s *gpu.Session, shape Shape, values cuda.Ptr) (*Storage, error) {
	release, err := s.Detach(values)
	if err != nil {
		return nil, err
	}
	m := &Storage{host: Host{Shape: shape}, resident: &resident{device: s.Device(), values: values, release: release}}
	runtime.AddCleanup(m, func(r *resident) { _ = r.close() }, m.resident)
	return m, nil
}

// Borrow wraps device rows that their owner frees: Close leaves them allocated.
func Borrow(device *cuda.Device, shape Shape, values cuda.Ptr) *Storage {
	return &Storage{host: Host{Shape: shape}, resident: &resident{device: device, values: values, release: func() error { return nil }}}
}

// Shape returns the matrix's size and precision.
func (m *Storage) Shape() Shape { return m.host.Shape }

// Device returns the device that holds the rows, or nil for the host.
func (m *Storage) Device() *cuda.Device {
	if m.resident == nil {
		return nil
	}
	return m.resident.device
}

// OnHost returns the rows, which must be on the host. For device rows use Host.
func (m *Storage) OnHost() Host { return m.host }

// Values returns the address of device rows. It is valid inside Use.
func (m *Storage) Values() cuda.Ptr { return m.resident.values }

// Use runs work, and keeps the rows from being freed until it returns. Closed rows give ErrClosed.
func (m *Storage) Use(work func() error) (err error) {
	r := m.resident
	if r == nil {
		return work()
	}
	r.mutex.Lock()
	if r.closed {
		r.mutex.Unlock()
		return ErrClosed
	}
	r.users++
	r.mutex.Unlock()
	defer func() {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		if r.users--; r.users == 0 && r.closed {
			err = errors.Join(err, r.release())
		}
		runtime.KeepAlive(m)
	}()
	return work()
}

// Close frees device rows, at once or when the last call that uses them returns.
func (m *Storage) Close() error {
	if m.resident == nil {
		return nil
	}
	return m.resident.close()
}

func (r *resident) close() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	wasClosed := r.closed
	r.closed = true
	if wasClosed || r.users > 0 {
		return nil
	}
	return r.release()
}

// Host returns the rows in host memory. Device rows are downloaded once, and that copy is kept.
func (m *Storage) Host(ctx context.Context) (Host, error) { return m.hostUnder(ctx, m.Use) }

// HostInUse is Host for a caller that is already inside Use. It succeeds even if Close has been called since.
func (m *Storage) HostInUse(ctx context.Context) (Host, error) {
	return m.hostUnder(ctx, func(download func() error) error { return download() })
}

func (m *Storage) hostUnder(ctx context.Context, hold func(func() error) error) (Host, error) {
	r := m.resident
	if r == nil {
		return m.host, nil
	}
	if ctx == nil {
		return Host{}, gpu.ErrNilContext
	}
	r.copying.Lock()
	defer r.copying.Unlock()
	if r.hostCopy != nil {
		return *r.hostCopy, nil
	}
	var host Host
	err := hold(func() error {
		return profile.Transfer(ctx, "ToHost", m.host.Rows, m.host.Cols, func(ctx context.Context) error {
			return gpu.Run(ctx, r.device, func(s *gpu.Session) (err error) {
				host, err = Download(s, m.Shape(), r.values)
				return err
			})
		})
	})
	if err != nil {
		return Host{}, err
	}
	logging.Logger().InfoContext(ctx, "gpuaccel: copied a device matrix to the host",
		"rows", host.Rows, "cols", host.Cols, "bytes", host.Bytes())
	r.hostCopy = &host
	return host, nil
}

// Head returns a new host copy of the first rows of a device matrix, with no log record.
func (m *Storage) Head(ctx context.Context, rows int) (host Host, err error) {
	shape := m.Shape()
	shape.Rows = min(shape.Rows, rows)
	err = m.Use(func() error {
		return gpu.Run(ctx, m.Device(), func(s *gpu.Session) (err error) {
			host, err = Download(s, shape, m.Values())
			return err
		})
	})
	return host, err
}

// Download copies contiguous device rows into new host memory.
func Download(s *gpu.Session, shape Shape, values cuda.Ptr) (Host, error) {
	if err := s.Err(); err != nil {
		return Host{}, err
	}
	host := NewHost(shape)
	return host, gpu.Get(s, host.Source().Bytes, values)
}

// Upload copies host rows into a new Storage on the device.
func Upload(ctx context.Context, device *cuda.Device, host Host) (m *Storage, err error) {
	err = gpu.Run(ctx, device, func(s *gpu.Session) (err error) {
		values := s.Alloc(host.Bytes())
		s.Upload(values, host.Source())
		m, err = Adopt(s, host.Shape, values)
		return err
	})
	if err != nil && m != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, err
}

// Mirror uploads host rows into a Storage that keeps them as its host copy, so that it never downloads. It returns
// nil unless the device has room for twice their size.
func Mirror(s *gpu.Session, host Host) (*Storage, error) {
	values, room := s.AllocSpare(host.Bytes()), s.AllocSpare(host.Bytes())
	if s.Free(room); values == 0 || room == 0 {
		return nil, s.Err()
	}
	s.Upload(values, host.Source())
	m, err := Adopt(s, host.Shape, values)
	if err == nil {
		m.resident.hostCopy = &host
	}
	return m, err
}
