package trace

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/device/profile"
)

func TestOverlappingWorkGetsTracksOfItsOwn(t *testing.T) {
	origin := time.Unix(1_800_000_000, 0)
	span := func(name string, bytes, from, to int64) profile.Span {
		return profile.Span{Name: name, Bytes: bytes, Start: origin.UnixNano() + from, Duration: time.Duration(to - from)}
	}
	call := func(method string, from, to int64, spans ...profile.Span) profile.Record {
		return profile.Record{Method: method, Start: origin.UnixNano() + from, Duration: time.Duration(to - from), Spans: spans}
	}
	var text bytes.Buffer
	w, train := NewWriter(&text, origin), profile.Process{PID: 7, Program: "train"}
	w.Add(train, call("A", 0, 5000, span("sums", 0, 3001, 4000), span("pack", 0, 1000, 3001), span("upload", 8, 0, 2000), span("download", 8, 1000, 3000)))
	w.Add(train, call("B", 2000, 7000, span("pack", 0, 2500, 3500)))
	w.Add(train, call("C", 6000, 8000))
	w.Add(profile.Process{PID: 8, Program: "serve"}, call("D", 0, 9000))
	require.NoError(t, w.Close())

	var file struct{ TraceEvents []event }
	require.NoError(t, json.Unmarshal(text.Bytes(), &file))
	var got []string
	names := map[[2]int]any{}
	for _, e := range file.TraceEvents {
		if track := [2]int{e.PID, e.Track}; e.Phase == "M" {
			names[track] = e.Args["name"]
		} else {
			got = append(got, fmt.Sprintf("%v/%v/%s %v+%v", names[[2]int{e.PID, 0}], names[track], e.Name, e.Start, e.Duration))
		}
	}
	want := []string{
		"train/calls 1/A 0+5",
		"train/calls 1: copies 1/upload 0+2",
		"train/calls 1: kernels 1/pack 1+2.001",
		"train/calls 1: copies 2/download 1+2",
		"train/calls 1: kernels 1/sums 3.001+0.999",
		"train/calls 2/B 2+5",
		"train/calls 2: kernels 1/pack 2.5+1",
		"train/calls 1/C 6+2",
		"serve/calls 1/D 0+9",
	}
	assert.Equal(t, want, got)
}

func TestAnEmptyTimelineIsValid(t *testing.T) {
	var text bytes.Buffer
	require.NoError(t, NewWriter(&text, time.Now()).Close())
	assert.True(t, json.Valid(text.Bytes()), text.String())
}

func TestCloseReportsAFailedWrite(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	assert.ErrorIs(t, NewWriter(writer, time.Now()).Close(), io.ErrClosedPipe)
}
