package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpuaccel/gpuaccel/internal/atomicfile"
)

// namedPath is a file, and the argument or flag that gave it. An empty path was not given.
type namedPath struct{ name, path string }

// otherFormats are the extensions that would mislabel anything that the command writes.
var otherFormats = []string{".csv", ".tsv", ".txt", ".json", ".parquet", ".arrow", ".feather", ".npz", ".gz"}

// checkOutputs refuses, before any long work, outputs that cannot be written or would destroy another file of the call.
func checkOutputs(inputs []namedPath, outputs ...namedPath) error {
	taken := slices.Clone(inputs)
	for _, out := range outputs {
		extension := strings.ToLower(filepath.Ext(out.path))
		clash := slices.IndexFunc(taken, func(other namedPath) bool { return sameFile(out.path, other.path) })
		switch {
		case out.path == "":
			continue
		case out.path == "-":
			return usagef("%s takes a file; for standard output, give /dev/stdout", out.name)
		case clash >= 0:
			return usagef("%s %s would overwrite %s; choose another file", out.name, out.path, taken[clash].name)
		case slices.Contains(otherFormats, extension):
			return usagef("%s %s: %s files cannot be written; rows are saved as .npy, and models in their own format", out.name, out.path, extension)
		}
		if err := atomicfile.Check(out.path); err != nil {
			return err
		}
		taken = append(taken, out)
	}
	return nil
}

// sameFile sees through links, and through different spellings of a file that does not exist yet.
func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB) && infoA.Mode()&os.ModeCharDevice == 0 // /dev/null can take everything
	}
	resolved := atomicfile.Resolve(a)
	return resolved != "" && resolved == atomicfile.Resolve(b)
}

// leadsTo reports whether writing to path is writing to w.
func leadsTo(path string, w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	open, errOpen := file.Stat()
	named, errNamed := os.Stat(path)
	return errOpen == nil && errNamed == nil && os.SameFile(open, named)
}
