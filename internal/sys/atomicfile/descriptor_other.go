//go:build !unix

package atomicfile

import "os"

func duplicate(int, string, int) *os.File { return nil }
