package dataio

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpuaccel/gpuaccel/dataio/internal/csvfile"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// splitLines returns the lines after the first skip, without their breaks.
func splitLines(text string, skip int) []string {
	if strings.Contains(text, "\r") {
		text = lineBreaks.Replace(text)
	}
	lines := hostmemory.Make[string](strings.Count(text, "\n") + 1)[:0]
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines[min(skip, len(lines)):]
}

func documentColumn(documents []string) column.Column {
	c := column.Column{Name: "text", Rows: len(documents), Hint: column.Hint{Kind: schema.Text}}
	column.Store(&c, documents)
	return c
}

// readLines keeps empty lines, so that results have a row for each line.
func readLines(text string, options ReadOptions) (*column.Set, error) {
	if options.saysCSV() {
		return nil, errors.New("a file of lines has no delimiter, decimal mark or header; leave out those options")
	}
	c := documentColumn(splitLines(text, options.SkipLines))
	c.Lines = hostmemory.Make[int32](c.Rows)
	for row := range c.Lines {
		c.Lines[row] = int32(options.SkipLines + row + 1)
	}
	return column.NewSet([]column.Column{c}, false), nil
}

func isNotDocument(p part) bool {
	extension := strings.ToLower(filepath.Ext(p.name))
	return extension != ".txt" && extension != ".md"
}

// listDocuments returns a folder's text files, unless at least half of its parts are something else. Unlike the parts, they
// include names that begin with an underscore, such as _posts and _index.md.
func listDocuments(ctx context.Context, root string, parts []part) ([]part, error) {
	if first := slices.IndexFunc(parts, isNotDocument); first >= 0 {
		texts := slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return isNotDocument(p) || p.size == 0 })
		if 2*len(texts) <= len(parts) {
			return nil, nil
		}
		return nil, parts[first].explain(errors.New("it does not end in .txt or .md, as each file in a folder of documents must; move it"))
	}
	files, err := listParts(ctx, root, part{}, isHidden)
	return slices.DeleteFunc(files, isNotDocument), err
}

// readDocuments gives a row for each file. The paths are an index, which leaves the documents as the table's only column.
func readDocuments(ctx context.Context, root string, files []part, encoding string) (*column.Set, error) {
	if _, err := csvfile.Decode(nil, csvfile.Options{Encoding: encoding}); err != nil { // a wrong name is not one file's fault
		return nil, err
	}
	paths, size := make([]string, len(files)), 0.0
	for i, p := range files {
		paths[i], size = filepath.ToSlash(p.name), size+float64(p.size)
	}
	if err := hostmemory.Check(size, func() (string, string) { return fmt.Sprintf("its %d files", len(files)), "read a part of them" }); err != nil {
		return nil, err
	}
	documents, failures := make([]string, len(files)), make([]error, len(files))
	err := parallel.Blocks(ctx, parallel.Workers(), len(files), 1, func(_, i, _ int) {
		content, err := os.ReadFile(filepath.Join(root, files[i].name))
		if err == nil {
			documents[i], err = csvfile.Decode(content, csvfile.Options{Encoding: encoding})
		}
		failures[i] = files[i].explain(err)
	})
	if i := slices.IndexFunc(failures, func(err error) bool { return err != nil }); err == nil && i >= 0 {
		err = failures[i]
	}
	index := column.Column{Name: "path", Rows: len(files), Index: true}
	column.Store(&index, paths)
	return column.NewSet([]column.Column{index, documentColumn(documents)}, false), err
}
