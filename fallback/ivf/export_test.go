package ivf

import "testing"

// SetScratchBytes changes the size of batches until the test ends.
func SetScratchBytes(t *testing.T, bytes int) {
	usual := scratchBytes
	scratchBytes = bytes
	t.Cleanup(func() { scratchBytes = usual })
}
