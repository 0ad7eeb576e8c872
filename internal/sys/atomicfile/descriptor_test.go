//go:build linux || darwin

package atomicfile_test

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/sys/atomicfile"
)

func namesOf(file *os.File) []string {
	names := []string{fmt.Sprint("/dev/fd/", file.Fd())}
	if runtime.GOOS == "linux" {
		names = append(names, fmt.Sprint("/proc/self/fd/", file.Fd()), fmt.Sprint("/proc/thread-self/fd/", file.Fd()))
	}
	return names
}

func socketPair(t *testing.T) (near, far *os.File) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	require.NoError(t, err)
	near, far = os.NewFile(uintptr(fds[0]), "near"), os.NewFile(uintptr(fds[1]), "far")
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	return near, far
}

// writeBetween writes to each name of a file, before and after writing to the file itself. It returns all it wrote.
func writeBetween(t *testing.T, file *os.File) (written string) {
	for _, name := range namesOf(file) {
		require.NoError(t, atomicfile.Check(name))
		require.NoError(t, atomicfile.Write(name, writeNew))
		_, err := file.WriteString(",")
		require.NoError(t, err)
		written += "new,"
	}
	return written
}

func TestSharesADescriptorsOffset(t *testing.T) {
	for flag, kept := range map[int]string{os.O_WRONLY | os.O_TRUNC: "", os.O_WRONLY | os.O_APPEND: "old", os.O_RDWR: ""} {
		startWithOldFile(t)
		redirected, err := os.OpenFile("file", flag, 0)
		require.NoError(t, err)
		expect(t, "file", kept+writeBetween(t, redirected), 1)
		require.NoError(t, redirected.Close())
	}
}

func TestWritesToASocket(t *testing.T) {
	near, far := socketPair(t)
	want := writeBetween(t, near)
	require.NoError(t, near.Close())
	got, err := io.ReadAll(far)
	require.NoError(t, err)
	assert.Equal(t, want, string(got))
}

func TestOpensASocket(t *testing.T) {
	near, far := socketPair(t)
	require.NoError(t, writeNew(far))
	require.NoError(t, far.Close())
	stream, err := atomicfile.Open(namesOf(near)[0])
	require.NoError(t, err)
	defer stream.Close()
	got, err := io.ReadAll(stream)
	require.NoError(t, err)
	assert.Equal(t, "new", string(got))
}

func TestRefusesADescriptorThatIsNotOpen(t *testing.T) {
	assert.ErrorContains(t, atomicfile.Check("/dev/fd/999999"), "cannot write /dev/fd/999999")
}
