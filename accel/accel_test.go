package accel_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
)

func TestToggleValues(t *testing.T) {
	for value, want := range map[string]bool{
		"1": true, "true": true, "TRUE": true, "True": true, "true\r\n": true,
		"": false, "0": false, "false": false, "yes": false, "on": false, "2": false, "t": false,
	} {
		t.Setenv("GPUACCEL_ENABLED", value)
		assert.Equal(t, want, accel.Enabled(), "GPUACCEL_ENABLED=%q", value)
	}
}

func expectReason(t *testing.T, want accel.Reason, err error) {
	t.Helper()
	var unavailable *accel.UnavailableError
	require.ErrorAs(t, err, &unavailable)
	require.Equal(t, want, unavailable.Reason)
}

func TestDevicesListsTheMachine(t *testing.T) {
	gputest.StandIn(t, standin.Ordinary)
	devices, err := accel.Devices()
	require.NoError(t, err)
	require.Len(t, devices, 2)
	assert.Equal(t, accel.Device{ID: 1, Name: devices[1].Name, Major: 8, Memory: 1 << 29}, devices[1])
	assert.NotEmpty(t, devices[1].Name)
	gputest.StandIn(t, standin.Machine{Version: 12090})
	_, err = accel.Devices()
	expectReason(t, accel.NoDevice, err)
	gputest.StandIn(t, standin.Machine{Version: 11080, Devices: standin.Ordinary.Devices})
	_, err = accel.Devices()
	expectReason(t, accel.DriverTooOld, err)
	cuda.UseLibrary(filepath.Join(t.TempDir(), "libcuda.so.1"))
	_, err = accel.Devices()
	expectReason(t, accel.NoDriver, err)
}

func TestNamesForPeople(t *testing.T) {
	for want, value := range map[string]fmt.Stringer{
		"Auto": accel.Auto, "RequireGPU": accel.RequireGPU, "CPUOnly": accel.CPUOnly, "Mode(0)": accel.Mode(0),
		"GPU (H100)":            accel.Placement{Backend: accel.GPU, Device: "H100"},
		"CPU (no device: none)": accel.Placement{Backend: accel.CPU, Reason: accel.NoDevice, Detail: "none"},
		"unknown":               accel.Placement{},
	} {
		assert.Equal(t, want, value.String())
	}
}
