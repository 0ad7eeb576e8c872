// Package atomicfile writes a file whole or not at all.
package atomicfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// Write replaces the file at path with what fill writes, or else leaves it as it was. It follows
// symbolic links and keeps permissions. A pipe, device or open descriptor is written to in place.
func Write(path string, fill func(io.Writer) error) error {
	to, err := locate(path)
	if err == nil {
		err = to.write(fill)
	}
	return explain(path, err)
}

// Check returns the error that Write would meet on opening path, and changes nothing.
func Check(path string) error {
	to, err := locate(path)
	if err == nil && !to.inPlace { // opening a pipe would wait for its reader, and closing it would end it
		var temporary *os.File
		if temporary, err = to.createTemporary(); err == nil {
			discard(temporary)
		}
	}
	return explain(path, err)
}

// Abandon removes the temporary files of the writes under way, for a process that is about to exit.
func Abandon() {
	for temporary := range unfinished.Range {
		discard(temporary.(*os.File))
	}
}

var unfinished sync.Map // of *os.File

func (d destination) write(fill func(io.Writer) error) error {
	if d.inPlace {
		stream, err := d.openInPlace()
		if err != nil {
			return err
		}
		return cmp.Or(fill(stream), stream.Close())
	}
	temporary, err := d.createTemporary()
	if err != nil {
		return err
	}
	defer discard(temporary)
	if d.old != nil {
		_ = temporary.Chmod(d.old.Mode().Perm()) // some file systems have no permissions
	}
	if err := fill(temporary); err != nil {
		return err
	}
	if err := cmp.Or(temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), d.path)
}

func (d destination) createTemporary() (*os.File, error) {
	mode := fs.FileMode(0o666) // less the umask, where os.CreateTemp would give 0600
	if d.old != nil {
		mode = d.old.Mode().Perm()
		// Check that the old file is writable, since a rename would ignore its write protection.
		old, err := os.OpenFile(d.path, os.O_WRONLY, 0)
		if err != nil {
			return nil, err
		}
		old.Close()
	}
	name := filepath.Join(filepath.Dir(d.path), ".gpuaccel-"+rand.Text()+".tmp")
	temporary, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err == nil {
		unfinished.Store(temporary, nil)
	}
	return temporary, err
}

// discard closes and removes a temporary file. It does nothing to one that has been renamed.
func discard(temporary *os.File) {
	temporary.Close()
	os.Remove(temporary.Name())
	unfinished.Delete(temporary)
}

// explain names the caller's path in place of the temporary one.
func explain(path string, err error) error {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	} else if failure, ok := errors.AsType[*os.LinkError](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
