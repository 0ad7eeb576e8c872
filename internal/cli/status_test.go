package cli

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gpuaccel/gpuaccel/data"
)

// terminal is a writer that passes for a terminal, by giving the null device's Stat: both are character devices.
type terminal struct{ strings.Builder }

func (*terminal) Stat() (os.FileInfo, error) { return os.Stat(os.DevNull) }

func TestProgressShowsOnlyOnATerminal(t *testing.T) {
	t.Setenv("TERM", "xterm")
	synctest.Test(t, func(t *testing.T) {
		var screen terminal
		var pipe strings.Builder
		for _, s := range []*status{newStatus(&screen), newStatus(&pipe)} {
			s.follow("UMAP", false)(data.Progress{Stage: "layout", Done: 50, Total: 200})
			time.Sleep(time.Second + redrawEvery/2)
			s.close()
		}
		time.Sleep(time.Second)
		expectText(t, screen.String(), "1s UMAP: layout [##### ] 50/200")
		erased := "\r" + strings.Repeat(" ", lineWidth) + "\r"
		assert.True(t, strings.HasSuffix(screen.String(), erased), "the terminal was left with %q", screen.String())
		assert.Empty(t, pipe.String())
	})
}
