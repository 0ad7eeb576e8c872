//go:build unix

package atomicfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// duplicate returns a copy of a descriptor, or nil unless it is open for this access.
func duplicate(fd int, name string, access int) *os.File {
	var stat unix.Stat_t
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	mode := flags & unix.O_ACCMODE
	// A descriptor with no file type is no stream, but one such as the Go runtime's eventfd.
	if err != nil || mode != access && mode != unix.O_RDWR || unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT == 0 {
		return nil
	}
	copied, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(copied), name)
}
