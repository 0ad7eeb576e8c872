package cli

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/sys/atomicfile"
)

// namedPath is a file, and the argument or flag that gave it. An empty path was not given.
type namedPath struct{ name, path string }

// checkModelName refuses a name that would pass a model off as data, which usually means that --result was meant.
func checkModelName(path string) error {
	_, notData := dataio.FormatOf(path)
	if notData == nil || slices.Contains([]string{".txt", ".json", ".npz", ".gz", ".png", ".svg"}, strings.ToLower(filepath.Ext(path))) {
		return usagef("--out %s: --out saves the model, in a format of its own, so name it like fitted.model; --result saves the rows' results", path)
	}
	return nil
}

// checkOutputs refuses, before any long work, outputs that cannot be written or would destroy another file of the call.
func checkOutputs(inputs []namedPath, outputs ...namedPath) error {
	taken := slices.Clone(inputs)
	for _, out := range outputs {
		clash := slices.IndexFunc(taken, func(other namedPath) bool {
			// What is written to a socket is not what is read from it.
			return sameFile(out.path, other.path) && (!hasMode(out.path, fs.ModeSocket) || !slices.Contains(inputs, other))
		})
		folder := slices.IndexFunc(inputs, func(in namedPath) bool { return isInFolder(out.path, in.path) })
		switch {
		case out.path == "":
			continue
		case out.path == "-":
			return usagef("%s takes a file; for standard output, give /dev/stdout", out.name)
		case clash >= 0:
			return usagef("%s %s would overwrite %s; choose another file", out.name, out.path, taken[clash].name)
		case folder >= 0:
			return usagef("%s %s is in the folder %s, whose files are the parts of %s; choose another place", out.name, out.path, inputs[folder].path, inputs[folder].name)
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

// isInFolder reports whether writing to path would replace a part of a folder, or add one to it.
func isInFolder(path, folder string) (found bool) {
	if path == "" || !isFolder(folder) {
		return false
	}
	parent := filepath.Dir(cmp.Or(atomicfile.Resolve(path), path))
	// Every entry is compared, since any may be a link to elsewhere.
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, _ fs.DirEntry, _ error) error { // reading DATA reports errors
		name = filepath.Join(folder, name)
		found = found || sameFile(name, parent) || sameFile(name, path)
		return nil
	})
	return found
}

// writesTo reports whether path names the file that w has open, as /dev/stdout does.
func writesTo(path string, w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	open, errOpen := file.Stat()
	named, errNamed := os.Stat(path)
	return errOpen == nil && errNamed == nil && os.SameFile(open, named)
}

func isFile(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFolder(path string) bool { return hasMode(path, fs.ModeDir) }

func hasMode(path string, mode fs.FileMode) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&mode != 0
}

// asFiles returns the values of a flag as inputs, in case they are files rather than columns.
func asFiles(flag string, values []string) (inputs []namedPath) {
	for _, value := range values {
		if isFile(value) {
			inputs = append(inputs, namedPath{flag, value})
		}
	}
	return inputs
}
