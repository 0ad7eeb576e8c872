//go:build !linux || !(amd64 || arm64) || nogpu

package standin

import "fmt"

var errNoBinding = fmt.Errorf("%w: this build has no GPU support", ErrUnavailable)

func lockFolder(string) (func(), error) { return nil, errNoBinding }

func (*Driver) bind() error { return errNoBinding }
