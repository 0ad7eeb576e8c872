package standin

import "github.com/gpuaccel/gpuaccel/internal/device/cuda"

// Driver controls the loaded stand-in.
type Driver struct {
	path       string
	reset      func(version int32)
	addDevice  func(memory int, capability int32, hasPools, hasManaged int32)
	fail       func(name string, call int64, result int32)
	counts     func(*Counts)
	complaints func(out *byte, size int) int32
}

// Load builds the stand-in and makes the library use it, with two ordinary devices.
func Load() (*Driver, error) {
	path, err := Build()
	if err != nil {
		return nil, err
	}
	d := &Driver{path: path}
	if err := d.bind(); err != nil {
		return nil, err
	}
	d.Reset(Ordinary)
	return d, nil
}

// Machine is what the stand-in pretends to be.
type Machine struct {
	Version int
	Devices []Device
}

// Device is one pretended GPU.
type Device struct {
	Memory             int
	Capability         int // 10 x major + minor
	NoPools, NoManaged bool
}

// Ordinary is a machine on which everything works. It has no Hopper, whose own kernels need hardware.
var Ordinary = Machine{Version: 12090, Devices: []Device{{Memory: 1 << 30, Capability: 89}, {Memory: 1 << 29, Capability: 80}}}

// Reset drops every allocation and fault, and makes the library load the driver afresh.
func (d *Driver) Reset(machine Machine) {
	flag := map[bool]int32{true: 1}
	d.reset(int32(machine.Version))
	for _, device := range machine.Devices {
		d.addDevice(device.Memory, int32(device.Capability), flag[!device.NoPools], flag[!device.NoManaged])
	}
	cuda.UseLibrary(d.path)
}

// Fail restarts the count of calls to a function, or to all if its name is empty, and makes the call
// with this number, counting from zero, return code. cuda.CodeIllegalAddress also ends the context, as a real fault does.
func (d *Driver) Fail(function string, call int, code cuda.Code) {
	d.fail(function, int64(call), int32(code))
}

// Counts is the stand-in's bookkeeping.
type Counts struct {
	Calls int64 // since Fail
	Held
	Prefetches, Advices int64
	Idle                int64 // bytes that the driver's pools keep unused
}

// Held is what has been taken from the driver and not given back, apart from the streams that the library keeps idle for later calls.
type Held struct{ Bytes, Allocations, Streams, Events, HostRanges int64 }

// Counts returns the bookkeeping.
func (d *Driver) Counts() Counts {
	var counts Counts
	d.counts(&counts)
	if loaded, err := cuda.Open(); err == nil {
		counts.Streams -= int64(loaded.IdleStreams())
	}
	return counts
}

// Complaints returns the misuses seen since it was last called, one a line.
func (d *Driver) Complaints() string {
	text := make([]byte, 4096)
	return string(text[:d.complaints(&text[0], len(text))])
}
