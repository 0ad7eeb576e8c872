//go:build linux || darwin

package cli

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// runOn runs the command as a process, with one file as its standard input and output.
func runOn(t *testing.T, stream *os.File, line string) {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	var stderr strings.Builder
	command := exec.Command(self, strings.Fields(asCommand+" "+line+" --backend cpu")...)
	command.Stdin, command.Stdout, command.Stderr = stream, stream, &stderr
	require.NoError(t, command.Run(), "%s\n%s", line, &stderr)
}

func TestStandardOutputKeepsItsPlaceInAFile(t *testing.T) {
	workspace(t)
	succeed(t, fitPoints+"--out m")
	file, err := os.Create("redirected")
	require.NoError(t, err)
	defer file.Close()
	want := ""
	for _, line := range []string{"predict m points.npy", "predict m points.npy --out /dev/fd/1", fitPoints + "--result /dev/stdout"} {
		runOn(t, file, line+" --format csv")
		_, err := file.WriteString("after\n")
		require.NoError(t, err)
		want += "cluster\n0\n0\n1\n1\nafter\n"
	}
	assert.Equal(t, want, readText(t, "redirected"))
}

func TestASocketServesAsStandardInputAndOutput(t *testing.T) {
	workspace(t)
	succeed(t, fitPoints+"--out m")
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	require.NoError(t, err)
	ours, theirs := os.NewFile(uintptr(fds[0]), "ours"), os.NewFile(uintptr(fds[1]), "theirs")
	defer ours.Close()
	_, err = ours.WriteString("a,b\n8,8\n0,0\n")
	require.NoError(t, err)
	require.NoError(t, syscall.Shutdown(fds[0], syscall.SHUT_WR))
	runOn(t, theirs, "predict m /dev/stdin --format csv")
	require.NoError(t, theirs.Close())
	got, err := io.ReadAll(ours)
	require.NoError(t, err)
	assert.Equal(t, "cluster\n1\n0\n", string(got))
}
