//go:build (amd64 || arm64) && !nogpu

package dl

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"github.com/ebitengine/purego"
	"github.com/stretchr/testify/assert"
)

func TestAFailureNamesItsOwnCauseOnABusyScheduler(t *testing.T) {
	folder := t.TempDir()
	var callers sync.WaitGroup
	for caller := range 32 {
		callers.Go(func() {
			path := filepath.Join(folder, fmt.Sprintf("missing%d.so", caller))
			for range 3000 {
				if _, err := Open(path, purego.RTLD_NOW); !assert.ErrorContains(t, err, path) {
					return
				}
			}
		})
	}
	callers.Wait()
}
