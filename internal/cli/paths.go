package cli

import (
	"io"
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
		clash := slices.IndexFunc(taken, func(other namedPath) bool { return sameFile(out.path, other.path) })
		switch {
		case out.path == "":
			continue
		case out.path == "-":
			return usagef("%s takes a file; for standard output, give /dev/stdout", out.name)
		case clash >= 0:
			return usagef("%s %s would overwrite %s; choose another file", out.name, out.path, taken[clash].name)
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

// asFiles returns the values of a flag as inputs, in case they are files rather than columns.
func asFiles(flag string, values []string) (inputs []namedPath) {
	for _, value := range values {
		if isFile(value) {
			inputs = append(inputs, namedPath{flag, value})
		}
	}
	return inputs
}
