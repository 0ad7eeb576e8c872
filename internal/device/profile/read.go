package profile

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// Process is the writer of one journal.
type Process struct {
	PID     int
	Program string
}

// Reading counts the lines of some journals.
type Reading struct {
	Calls   int
	Newer   int // in a later version of the format
	Damaged int // not counting a torn last line, which any kill can leave
}

// ReadJournals gives visit each record in a folder, a process at a time and in the order that its
// calls ended. It reads what it can before it returns an error.
func ReadJournals(folder string, visit func(Process, Record)) (Reading, error) {
	var reading Reading
	files, err := os.ReadDir(folder)
	for _, file := range files {
		if strings.HasSuffix(file.Name(), journalSuffix) {
			err = errors.Join(err, reading.readFile(filepath.Join(folder, file.Name()), visit))
		}
	}
	return reading, err
}

func (r *Reading) readFile(path string, visit func(Process, Record)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	// The limit keeps a process that is still writing from holding the reader for ever.
	lines := bufio.NewReader(io.LimitReader(file, info.Size()))
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		// A later version may change a field's type. Unmarshal still fills in the others.
		var e entry
		switch err := json.Unmarshal(line, &e); {
		case e.Version > version:
			r.Newer++
		case err != nil || e.Version < 1:
			r.Damaged++
		default:
			r.Calls++
			visit(Process{e.PID, e.Program}, e.Record)
		}
	}
}
