//go:build linux || darwin

package atomicfile_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/sys/atomicfile"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeNew(w io.Writer) error {
	_, err := io.WriteString(w, "new")
	return err
}

// startWithOldFile moves to a directory that holds only "file".
func startWithOldFile(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.WriteFile("file", []byte("old"), 0o600))
}

func expect(t *testing.T, path, content string, files int) {
	t.Helper()
	got, err := os.ReadFile(path)
	check(t, err)
	entries, err := os.ReadDir(".")
	check(t, err)
	if string(got) != content || len(entries) != files {
		t.Errorf("%s holds %q among %v; want %q among %d files", path, got, entries, content, files)
	}
}

func TestReplacesThroughLinksAndKeepsPermissions(t *testing.T) {
	startWithOldFile(t)
	check(t, errors.Join(os.Chmod("file", 0o660), os.Symlink("file", "link"), os.Symlink("absent", "dangling")))
	check(t, errors.Join(atomicfile.Write("link", writeNew), atomicfile.Write("dangling", writeNew)))
	expect(t, "file", "new", 4)
	expect(t, "absent", "new", 4)
	if info, err := os.Stat("file"); err != nil || info.Mode() != 0o660 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestFailureLeavesTheOldFile(t *testing.T) {
	startWithOldFile(t)
	err := atomicfile.Write("file", func(w io.Writer) error { return errors.Join(writeNew(w), syscall.ENOSPC) })
	if !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v", err)
	}
	expect(t, "file", "old", 1)
}

func TestAbandonLeavesTheOldFile(t *testing.T) {
	startWithOldFile(t)
	err := atomicfile.Write("file", func(w io.Writer) error {
		defer expect(t, "file", "old", 1)
		defer atomicfile.Abandon()
		return writeNew(w)
	})
	if err == nil {
		t.Error("an abandoned write succeeded")
	}
}

func TestCheckChangesNothing(t *testing.T) {
	startWithOldFile(t)
	check(t, errors.Join(atomicfile.Check("file"), atomicfile.Check("other")))
	for _, path := range []string{"", ".", "absent/", "absent/file", "file/file"} {
		if err := atomicfile.Check(path); err == nil || !strings.Contains(err.Error(), "cannot write "+path+":") {
			t.Errorf("%q: got %v", path, err)
		}
	}
	expect(t, "file", "old", 1)
}

func TestRespectsWriteProtection(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root may write to any file")
	}
	startWithOldFile(t)
	check(t, os.Chmod("file", 0o400))
	if err := atomicfile.Write("file", writeNew); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
	expect(t, "file", "old", 1)
}

func TestWritesIntoAFIFO(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, errors.Join(syscall.Mkfifo("fifo", 0o600), atomicfile.Check("fifo")))
	reader, err := os.OpenFile("fifo", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	check(t, err)
	defer reader.Close()
	check(t, atomicfile.Write("fifo", writeNew))
	if got, err := io.ReadAll(reader); string(got) != "new" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAppendsToARedirectedDescriptor(t *testing.T) {
	startWithOldFile(t)
	redirected, err := os.OpenFile("file", os.O_WRONLY|os.O_APPEND, 0)
	check(t, err)
	defer redirected.Close()
	check(t, os.Symlink(fmt.Sprintf("/dev/fd/%d", redirected.Fd()), "stdout"))
	check(t, atomicfile.Write("stdout", writeNew))
	expect(t, "file", "oldnew", 2)
}
