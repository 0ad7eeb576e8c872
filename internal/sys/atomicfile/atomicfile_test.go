//go:build linux || darwin

package atomicfile_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/sys/atomicfile"
)

func writeNew(w io.Writer) error {
	_, err := io.WriteString(w, "new")
	return err
}

// startWithOldFile moves to a directory that holds only "file".
func startWithOldFile(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("file", []byte("old"), 0o600))
}

// expect checks the content of a file, and the number of files in the directory.
func expect(t *testing.T, path, content string, files int) {
	t.Helper()
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, content, string(got), path)
	entries, err := os.ReadDir(".")
	require.NoError(t, err)
	assert.Len(t, entries, files)
}

func TestReplacesThroughLinksAndKeepsPermissions(t *testing.T) {
	startWithOldFile(t)
	require.NoError(t, errors.Join(os.Chmod("file", 0o660), os.Symlink("file", "link"), os.Symlink("absent", "dangling")))
	require.NoError(t, errors.Join(atomicfile.Write("link", writeNew), atomicfile.Write("dangling", writeNew)))
	expect(t, "file", "new", 4)
	expect(t, "absent", "new", 4)
	info, err := os.Stat("file")
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o660), info.Mode())
}

func TestFailureLeavesTheOldFile(t *testing.T) {
	startWithOldFile(t)
	err := atomicfile.Write("file", func(w io.Writer) error { return errors.Join(writeNew(w), syscall.ENOSPC) })
	assert.ErrorIs(t, err, syscall.ENOSPC)
	expect(t, "file", "old", 1)
}

func TestAbandonLeavesTheOldFile(t *testing.T) {
	startWithOldFile(t)
	err := atomicfile.Write("file", func(w io.Writer) error {
		defer expect(t, "file", "old", 1)
		defer atomicfile.Abandon()
		return writeNew(w)
	})
	assert.Error(t, err, "an abandoned write succeeded")
}

func TestCheckChangesNothing(t *testing.T) {
	startWithOldFile(t)
	require.NoError(t, errors.Join(atomicfile.Check("file"), atomicfile.Check("other")))
	for _, path := range []string{"", ".", "absent/", "absent/file", "file/file"} {
		assert.ErrorContains(t, atomicfile.Check(path), "cannot write "+path+":", "%q", path)
	}
	expect(t, "file", "old", 1)
}

func TestRespectsWriteProtection(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root may write to any file")
	}
	startWithOldFile(t)
	require.NoError(t, os.Chmod("file", 0o400))
	assert.ErrorIs(t, atomicfile.Write("file", writeNew), fs.ErrPermission)
	expect(t, "file", "old", 1)
}

func TestWritesIntoAFIFO(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, errors.Join(syscall.Mkfifo("fifo", 0o600), atomicfile.Check("fifo")))
	reader, err := os.OpenFile("fifo", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	require.NoError(t, err)
	defer reader.Close()
	require.NoError(t, atomicfile.Write("fifo", writeNew))
	got, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.Equal(t, "new", string(got))
}

func TestAppendsToARedirectedDescriptor(t *testing.T) {
	startWithOldFile(t)
	redirected, err := os.OpenFile("file", os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	defer redirected.Close()
	require.NoError(t, os.Symlink(fmt.Sprintf("/dev/fd/%d", redirected.Fd()), "stdout"))
	require.NoError(t, atomicfile.Write("stdout", writeNew))
	expect(t, "file", "oldnew", 2)
}
