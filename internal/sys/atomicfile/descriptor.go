package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

func holdsDescriptors(dir string) bool {
	return dir == "/dev/fd" || strings.HasPrefix(dir, "/proc/") && filepath.Base(dir) == "fd"
}

// descriptorAt is the destination for a path in a folder of descriptors, which may be another process's.
func descriptorAt(path string, exists bool) (destination, error) {
	if !exists {
		return destination{}, errors.New("that descriptor is not open")
	}
	self, _ := filepath.EvalSymlinks("/proc/self")
	fd, err := strconv.Atoi(filepath.Base(path))
	own := strings.HasPrefix(path, "/dev/fd/") || self != "" && strings.HasPrefix(path, self+"/")
	return destination{path: path, inPlace: true, own: own && err == nil, fd: fd}, nil
}

// openInPlace prefers a duplicate of the process's own descriptor. Opening one again by name would give a file a
// second offset, so that other writers overwrite these lines, and fails for a socket.
func (d destination) openInPlace() (*os.File, error) {
	if d.own {
		if stream := duplicate(d.fd, d.path, os.O_WRONLY); stream != nil {
			return stream, nil
		}
	}
	return os.OpenFile(d.path, os.O_WRONLY|os.O_APPEND, 0)
}

// Open is os.Open, but also takes /dev/stdin and the like where they cannot be opened by name, as a socket cannot.
func Open(path string) (*os.File, error) {
	file, err := os.Open(path)
	if err == nil {
		return file, nil
	}
	if from, _ := locate(path); from.own {
		if stream := duplicate(from.fd, path, os.O_RDONLY); stream != nil {
			return stream, nil
		}
	}
	return nil, err
}
