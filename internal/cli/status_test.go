package cli

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gpuaccel/gpuaccel/data"
)

// terminal passes for one, as the null device does.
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
		if erased := "\r" + strings.Repeat(" ", lineWidth) + "\r"; !strings.HasSuffix(screen.String(), erased) || pipe.Len() > 0 {
			t.Errorf("the terminal was left with %q, and the pipe with %q", screen.String(), pipe.String())
		}
	})
}
