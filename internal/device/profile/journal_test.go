package profile

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/sys/logging"
)

// Programs that write this line exist for good, so it must never be edited.
const versionOne = `{"v":1,"pid":7,"program":"train","method":"KMeans.Fit","file":"/a/main.go","line":12,"rows":3,"cols":2,` +
	`"backend":"cpu","reason":"out of memory","failed":true,"start":100,"duration":50,"uploads":{"bytes":1,"time":2},` +
	`"downloads":{"bytes":3,"time":4},"peak_bytes":5,"spans":[{"name":"upload","bytes":1,"start":110,"duration":6}]}` + "\n"

var everyField = Record{
	Method: "KMeans.Fit", File: "/a/main.go", Line: 12, Rows: 3, Cols: 2, Backend: CPU, Reason: "out of memory", Failed: true,
	Start: 100, Duration: 50, Uploads: Traffic{1, 2}, Downloads: Traffic{3, 4}, PeakBytes: 5, Spans: []Span{{"upload", 1, 110, 6}},
}

func expectJournals(t *testing.T, folder string, process Process, want Reading) {
	t.Helper()
	got, err := ReadJournals(folder, func(p Process, r Record) {
		assert.Equal(t, process, p)
		assert.Equal(t, everyField, r)
	})
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestReadsWhatItCan(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want Reading
	}{
		"version 1":      {versionOne, Reading{Calls: 1}},
		"empty":          {"", Reading{}},
		"torn last line": {versionOne + versionOne[:40], Reading{Calls: 1}},
		"long new field": {`{"new":"` + strings.Repeat("x", 1<<17) + `",` + versionOne[1:], Reading{Calls: 1}},
		"later version":  {`{"method":{},"v":2}` + "\n" + versionOne, Reading{Calls: 1, Newer: 1}},
		"damage":         {"{}\n" + versionOne[:40] + "\n" + versionOne, Reading{Calls: 1, Damaged: 2}},
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			require.NoError(t, os.WriteFile(filepath.Join(folder, "1.jsonl"), []byte(c.text), 0o600))
			expectJournals(t, folder, Process{7, "train"}, c.want)
		})
	}
}

func TestConcurrentWritersLoseNothing(t *testing.T) {
	folder := t.TempDir()
	var group sync.WaitGroup
	for range 2 {
		j := openJournal(folder, false)
		defer j.file.Close()
		for range 50 {
			group.Go(func() { j.append(everyField) })
		}
	}
	group.Wait()
	expectJournals(t, folder, Process{os.Getpid(), filepath.Base(os.Args[0])}, Reading{Calls: 100})
}

func TestAJournalThatCannotBeWrittenWarnsOnce(t *testing.T) {
	var log strings.Builder
	logging.Set(slog.New(slog.NewTextHandler(&log, nil)))
	defer logging.Set(nil)
	assert.Nil(t, openJournal("", false))
	assert.Nil(t, openJournal(filepath.Join(t.TempDir(), "missing"), false))
	j := openJournal(t.TempDir(), false)
	j.file.Close()
	j.append(everyField)
	j.append(everyField)
	assert.Equal(t, 2, strings.Count(log.String(), "level=WARN"), "one for each of two journals:\n%s", &log)
}
