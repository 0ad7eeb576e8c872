package atomicfile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// destination is what a path leads to.
type destination struct {
	path    string
	old     fs.FileInfo // nil for a new file
	inPlace bool
	own     bool // the path names the descriptor fd of this process
	fd      int
}

// Resolve returns the absolute path, free of links, of the file that Write would create or replace.
// It is empty where Write would work in place, or fail.
func Resolve(path string) string {
	to, err := locate(path)
	if err != nil || to.inPlace {
		return ""
	}
	absolute, _ := filepath.Abs(to.path)
	return cmp.Or(absolute, to.path)
}

func locate(path string) (destination, error) {
	if path == "" {
		return destination{}, errors.New("the path is empty")
	}
	old, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return destination{}, err
	case old.IsDir():
		return destination{}, errors.New("it is a directory")
	}
	to, err := followLinks(path, old)
	if old != nil && !old.Mode().IsRegular() && !to.inPlace {
		return destination{path: path, inPlace: true}, nil
	}
	return to, err
}

// followLinks takes them one by one, since the last may dangle, and /dev/stdout leads through a descriptor.
func followLinks(path string, old fs.FileInfo) (_ destination, err error) {
	const maxLinks = 255
	for range maxLinks {
		dir, name := filepath.Split(path)
		if dir, err = filepath.EvalSymlinks(cmp.Or(dir, ".")); err != nil {
			return destination{}, err
		}
		path = filepath.Join(dir, name)
		if holdsDescriptors(dir) {
			return descriptorAt(path, old != nil)
		}
		if path = follow(path); path == "" {
			return destination{path: filepath.Join(dir, name), old: old}, nil
		}
	}
	return destination{}, errors.New("too many levels of symbolic links")
}

// follow returns the target of a link, or nothing for any other path.
func follow(path string) string {
	target, err := os.Readlink(path)
	switch {
	case err != nil:
		return ""
	case filepath.IsAbs(target):
		return target
	default: // not Join, which would cancel ".." against a link
		return filepath.Dir(path) + string(filepath.Separator) + target
	}
}
