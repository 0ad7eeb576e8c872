package cli

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
)

// launched is `gpuaccel run` in a process of its own.
type launched struct {
	*exec.Cmd
	stdout, stderr strings.Builder
	temporary      string
}

func executable(t *testing.T) string {
	self, err := os.Executable()
	require.NoError(t, err)
	return self
}

// prepareLaunch takes what follows `gpuaccel run`. The word PROGRAM is the test binary's program.
func prepareLaunch(t *testing.T, line string, env ...string) *launched {
	self := executable(t)
	args := []string{asCommand, "run"}
	for word := range strings.FieldsSeq(line) {
		if word == "PROGRAM" {
			args = append(args, self, asProgram)
		} else {
			args = append(args, word)
		}
	}
	l := &launched{Cmd: exec.CommandContext(t.Context(), self, args...), temporary: t.TempDir()}
	inherited := slices.DeleteFunc(os.Environ(), func(s string) bool { return strings.HasPrefix(s, "GPUACCEL_") })
	l.Env = slices.Concat(inherited, []string{"TMPDIR=" + l.temporary, "GORACE=atexit_sleep_ms=0"}, env)
	l.Dir, l.Stdout, l.Stderr = t.TempDir(), &l.stdout, &l.stderr
	return l
}

// expect runs the command to its end, and checks its status and its standard error.
func (l *launched) expect(t *testing.T, status int, parts ...string) *launched {
	t.Helper()
	if l.Process == nil {
		require.NoError(t, l.Start())
	}
	if err := l.Wait(); !errors.As(err, new(*exec.ExitError)) {
		require.NoError(t, err)
	}
	assert.Equal(t, status, l.ProcessState.ExitCode(), "the status of %v\n%s", l.Args[2:], &l.stderr)
	expectText(t, l.stderr.String(), parts...)
	left, err := os.ReadDir(l.temporary)
	require.NoError(t, err)
	assert.Empty(t, left, "temporary files were left behind")
	return l
}

// expectCPUFits checks the row of a profile.
func (l *launched) expectCPUFits(t *testing.T, count string) {
	t.Helper()
	assert.Regexp(t, `(?m)^KMeans\.Fit +0 +- +`+count+` `, l.stderr.String())
}

func TestRunPassesOnStreamsArgumentsAndStatus(t *testing.T) {
	for _, separator := range []string{"--", ""} {
		l := prepareLaunch(t, separator+" PROGRAM enabled echo --profile -h -- exit=7", "GPUACCEL_ENABLED=0")
		l.Stdin = strings.NewReader("input\n")
		l.expect(t, 7)
		want := "true\ninput\nargument \"--profile\"\nargument \"-h\"\nargument \"--\"\n"
		assert.Equal(t, want, l.stdout.String())
		assert.Equal(t, "input\n", l.stderr.String())
	}
}

func TestRunSetsTheEnvironment(t *testing.T) {
	for _, c := range []struct{ flags, inherited, variable, want string }{
		{"", "GPUACCEL_LOG_LEVEL=off", "GPUACCEL_LOG_LEVEL", "off"},
		{"-v", "GPUACCEL_LOG_LEVEL=off", "GPUACCEL_LOG_LEVEL", "info"},
		{"-vv", "", "GPUACCEL_LOG_LEVEL", "debug"},
		{"", "GPUACCEL_MEMORY=managed", "GPUACCEL_MEMORY", "managed"},
		{"--memory Managed", "GPUACCEL_MEMORY=async", "GPUACCEL_MEMORY", "managed"},
		{"--disable-uvm", "GPUACCEL_MEMORY= Managed", "GPUACCEL_MEMORY", ""},
		{"--disable-uvm", "GPUACCEL_MEMORY=default", "GPUACCEL_MEMORY", "default"},
		{"--disable-uvm --memory async", "GPUACCEL_MEMORY=managed", "GPUACCEL_MEMORY", "async"},
		{"-v", "", "GPUACCEL_PROFILE_DIR", ""},
		{"--profile", "GPUACCEL_PROFILE_SPANS=1", "GPUACCEL_PROFILE_SPANS", "0"},
	} {
		l := prepareLaunch(t, c.flags+" -- PROGRAM getenv="+c.variable, c.inherited).expect(t, 0)
		assert.Equal(t, "["+c.want+"]\n", l.stdout.String(), "%+v", c)
	}
}

func TestRunLogsEachCallWhenVerbose(t *testing.T) {
	prepareLaunch(t, "-v -- PROGRAM fit").expect(t, 0, `level=INFO msg="gpuaccel: call" method=KMeans.Fit rows=4 cols=2`)
	assert.Empty(t, prepareLaunch(t, "-- PROGRAM fit-on-cpu").expect(t, 0).stderr.String(), "without -v")
}

func TestRunProfilesHoweverTheProgramEnds(t *testing.T) {
	for ending, status := range map[string]int{"": 0, "exit=3": 3, "panic": 2} {
		l := prepareLaunch(t, "--profile -- PROGRAM fit-on-cpu child=fit-on-cpu fit-on-cpu "+ending)
		l.expect(t, status, "KMeans.Fit disabled 3").expectCPUFits(t, "3")
		assert.Empty(t, l.stdout.String())
		assert.NotContains(t, l.stderr.String(), "by line")
	}
}

func TestRunProfilesByLine(t *testing.T) {
	l := prepareLaunch(t, "--line-profile -- PROGRAM fit-on-cpu").expect(t, 0)
	assert.Regexp(t, `(?m)^launch_program_test\.go:\d+ +KMeans\.Fit +0 +- +1 `, l.stderr.String())
	assert.NotContains(t, l.stderr.String(), "by method")
}

func TestRunSaysWhenThereWasNoCall(t *testing.T) {
	for _, flags := range []string{"--profile", "--line-profile", "--trace trace.json"} {
		prepareLaunch(t, flags+" -- PROGRAM exit=5").expect(t, 5, "made no library call")
	}
}

func TestRunTracesTheGPU(t *testing.T) {
	var env []string
	if !gputest.IsReal(t) {
		driver, err := standin.Build()
		require.NoError(t, err)
		env = append(env, "LD_LIBRARY_PATH="+filepath.Dir(driver))
	}
	l := prepareLaunch(t, "--profile --trace trace.json -- PROGRAM fit-on-gpu child=fit-on-cpu", env...).expect(t, 0, "KMeans.Fit 1 ")
	var timeline struct {
		TraceEvents []struct {
			Ph, Cat  string
			Pid, Tid int
		}
	}
	require.NoError(t, json.Unmarshal([]byte(readText(t, filepath.Join(l.Dir, "trace.json"))), &timeline))
	counts, tracks, processes := map[string]int{}, map[int]string{}, map[int]bool{}
	for _, e := range timeline.TraceEvents {
		if e.Ph != "X" {
			continue
		}
		if other, used := tracks[e.Tid]; used {
			assert.Equal(t, other, e.Cat, "two kinds of event share a track")
		}
		counts[e.Cat]++
		tracks[e.Tid], processes[e.Pid] = e.Cat, true
	}
	assert.Equal(t, 2, counts["call"])
	assert.Positive(t, counts["copy"])
	assert.Positive(t, counts["kernel"])
	assert.Len(t, processes, 2)
}

func TestRunRefusesBeforeStarting(t *testing.T) {
	for _, c := range []struct {
		line   string
		status int
		cause  string
	}{
		{"--profile", exitUsage, "PROGRAM is missing"},
		{"--fast -- PROGRAM enabled", exitUsage, "--fast"},
		{"--memory pool -- PROGRAM enabled", exitUsage, "use default, async or managed"},
		{"--memory managed --disable-uvm -- PROGRAM enabled", exitUsage, "contradict"},
		{"--trace= -- PROGRAM enabled", exitUsage, "--trace is empty"},
		{"--trace - PROGRAM enabled", exitUsage, "--trace takes a file"},
		{"--trace train -- ./train", exitUsage, "would overwrite PROGRAM"},
		{"--trace missing/trace.json -- PROGRAM enabled", exitFailure, "cannot write missing/trace.json"},
		{"--profile -- gpuaccel-no-such-program", exitNotFound, "cannot start gpuaccel-no-such-program"},
	} {
		l := prepareLaunch(t, c.line).expect(t, c.status, c.cause)
		assert.Empty(t, l.stdout.String(), c.line)
		assert.NotContains(t, l.stderr.String(), "no library call", c.line)
	}
}

func TestReportsNameTheRecordsLeftOut(t *testing.T) {
	folder := t.TempDir()
	writeText(t, filepath.Join(folder, "1.jsonl"), "{\"v\":999}\n{\"v\":999}\nnoise\n")
	var stderr strings.Builder
	require.NoError(t, reports{methods: true}.printTables(folder, &stderr))
	expectText(t, stderr.String(), "newer library recorded them: 2", "damaged: 1")
}
