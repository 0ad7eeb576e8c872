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

// resident is dense rows in device memory, freed when it is closed and no call is using it.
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

// Adopt turns an allocation of the session's into a table that outlives it.
func Adopt(s *gpu.Session, shape Shape, values cuda.Ptr) (*Storage, error) {
	release, err := s.Detach(values)
	if err != nil {
		return nil, err
	}
	t := &Storage{host: Host{Shape: shape}, resident: &resident{device: s.Device(), values: values, release: release}}
	runtime.AddCleanup(t, func(r *resident) { _ = r.close() }, t.resident)
	return t, nil
}

// Borrow wraps device rows that somebody else frees.
func Borrow(device *cuda.Device, shape Shape, values cuda.Ptr) *Storage {
	return &Storage{host: Host{Shape: shape}, resident: &resident{device: device, values: values, release: func() error { return nil }}}
}

// Shape returns the table's size and precision.
func (t *Storage) Shape() Shape { return t.host.Shape }

// Device returns the device that holds the rows, or nil for the host.
func (t *Storage) Device() *cuda.Device {
	if t.resident == nil {
		return nil
	}
	return t.resident.device
}

// OnHost returns the rows of a table that is not on a device.
func (t *Storage) OnHost() Host { return t.host }

// Values returns the address of device rows. It is valid inside Use.
func (t *Storage) Values() cuda.Ptr { return t.resident.values }

// Use runs work while the rows cannot be freed.
func (t *Storage) Use(work func() error) (err error) {
	r := t.resident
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
		runtime.KeepAlive(t)
	}()
	return work()
}

// Close frees device rows, at once or when the last call that uses them returns.
func (t *Storage) Close() error {
	if t.resident == nil {
		return nil
	}
	return t.resident.close()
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
func (t *Storage) Host(ctx context.Context) (Host, error) { return t.hostUnder(ctx, t.Use) }

// HostInUse is Host for a caller that is inside Use, and so need not fear Close.
func (t *Storage) HostInUse(ctx context.Context) (Host, error) {
	return t.hostUnder(ctx, func(download func() error) error { return download() })
}

func (t *Storage) hostUnder(ctx context.Context, hold func(func() error) error) (Host, error) {
	r := t.resident
	if r == nil {
		return t.host, nil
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
		return profile.Transfer(ctx, "ToHost", t.host.Rows, t.host.Cols, func(ctx context.Context) error {
			return gpu.Run(ctx, r.device, func(s *gpu.Session) (err error) {
				host, err = Download(s, t.Shape(), r.values)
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

// Download copies dense device rows into new host memory.
func Download(s *gpu.Session, shape Shape, values cuda.Ptr) (Host, error) {
	if err := s.Err(); err != nil {
		return Host{}, err
	}
	host := NewHost(shape)
	return host, gpu.Get(s, host.Source().Bytes, values)
}

// Upload copies host rows into a new device table.
func Upload(ctx context.Context, device *cuda.Device, host Host) (t *Storage, err error) {
	err = gpu.Run(ctx, device, func(s *gpu.Session) (err error) {
		values := s.Alloc(host.Bytes())
		s.Upload(values, host.Source())
		t, err = Adopt(s, host.Shape, values)
		return err
	})
	if err != nil && t != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, err
}

// Mirror copies host rows into a device table that reads its host copy from them. It returns nil
// unless the device has room for as much again.
func Mirror(s *gpu.Session, host Host) (*Storage, error) {
	values, room := s.AllocSpare(host.Bytes()), s.AllocSpare(host.Bytes())
	if s.Free(room); values == 0 || room == 0 {
		return nil, s.Err()
	}
	s.Upload(values, host.Source())
	t, err := Adopt(s, host.Shape, values)
	if err == nil {
		t.resident.hostCopy = &host
	}
	return t, err
}
