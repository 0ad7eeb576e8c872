//go:build linux || darwin

package cli

import (
	"bufio"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// startUntilReady starts the command away from any terminal, and returns the program's later output.
func (l *launched) startUntilReady(t *testing.T) *bufio.Scanner {
	t.Helper()
	l.Stdout, l.SysProcAttr = nil, &syscall.SysProcAttr{Setsid: true}
	_, err := l.StdinPipe() // keeps the program waiting
	require.NoError(t, err)
	stdout, err := l.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, l.Start())
	output := bufio.NewScanner(stdout)
	require.True(t, output.Scan(), "the program printed nothing")
	require.Equal(t, "ready", output.Text())
	return output
}

func TestRunLetsTheProgramHandleASignal(t *testing.T) {
	l := prepareLaunch(t, "--profile -- PROGRAM catch fit-on-cpu exit=4")
	output := l.startUntilReady(t)
	require.NoError(t, l.Process.Signal(syscall.SIGTERM))
	assert.True(t, output.Scan(), "the program caught nothing")
	assert.Equal(t, syscall.SIGTERM.String(), output.Text())
	l.expect(t, 4).expectCPUFits(t, "1")
}

func TestRunProfilesAProgramThatASignalEnds(t *testing.T) {
	for _, s := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if signal.Ignored(s) { // the tests run in the background, and children inherit that
			continue
		}
		l := prepareLaunch(t, "--profile -- PROGRAM fit-on-cpu wait")
		l.startUntilReady(t)
		require.NoError(t, l.Process.Signal(s))
		l.expect(t, 128+int(s)).expectCPUFits(t, "1")
	}
	l := prepareLaunch(t, "--profile -- PROGRAM fit-on-cpu kill")
	_, err := l.StdinPipe()
	require.NoError(t, err)
	l.expect(t, 128+int(syscall.SIGKILL)).expectCPUFits(t, "1")
}

func TestRunProfilesThroughAShell(t *testing.T) {
	l := prepareLaunch(t, "--profile -- /bin/sh -c", "TMPDIR=.")
	l.Args = append(l.Args, `cd /; "$0" $1 fit-on-cpu & "$0" $1 fit-on-cpu; wait; exit 9`, executable(t), asProgram)
	l.temporary = l.Dir
	l.expect(t, 9).expectCPUFits(t, "2")
}

func TestRunTellsWhyAProgramCannotStart(t *testing.T) {
	prepareLaunch(t, "-- ./missing").expect(t, exitNotFound, "cannot start ./missing: no such file")
	l := prepareLaunch(t, "-- ./notes")
	writeText(t, filepath.Join(l.Dir, "notes"), "not a program")
	l.expect(t, exitCannotStart, "cannot start ./notes: permission denied")
}

func TestRunFailsIfTheTraceIsLostButKeepsTheProgramsFailure(t *testing.T) {
	for script, status := range map[string]int{"rmdir out": exitFailure, "rmdir out; exit 6": 6} {
		l := prepareLaunch(t, "--trace out/trace.json -- /bin/sh -c")
		l.Args = append(l.Args, script)
		require.NoError(t, os.Mkdir(filepath.Join(l.Dir, "out"), 0o700))
		l.expect(t, status, "cannot write out/trace.json")
	}
}
