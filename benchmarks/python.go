package main

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed *.py
var scripts embed.FS

// module calls the functions of one of the scripts, through server.py. Its process starts at the first call and
// lasts until close, since importing the peers takes longer than most jobs.
type module struct {
	python, folder, name string
	env                  []string // added to the environment

	process  *exec.Cmd
	requests io.Writer
	replies  *json.Decoder
}

func (m *module) start() error {
	process := exec.Command(m.python, filepath.Join(m.folder, "server.py"), m.name) //nolint:noctx // it outlives the call that starts it
	// Some hosts pin OpenBLAS to an old kernel, which would slow the peers.
	process.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "OPENBLAS_CORETYPE=") || strings.HasPrefix(v, "OPENBLAS_L2_SIZE=")
	}), m.env...)
	process.Stderr = os.Stderr
	requests, inErr := process.StdinPipe()
	replies, outErr := process.StdoutPipe()
	if err := errors.Join(inErr, outErr, process.Start()); err != nil {
		return err
	}
	m.process, m.requests, m.replies = process, requests, json.NewDecoder(replies)
	return nil
}

// call stores the function's value in result, unless that is nil. If ctx ends first, it stops the process, and the
// next call starts another.
func (m *module) call(ctx context.Context, result any, function string, args ...any) error {
	if m.process == nil {
		if err := m.start(); err != nil {
			return err
		}
	}
	process := m.process.Process
	defer context.AfterFunc(ctx, func() { _ = process.Kill() })()
	reply := struct {
		Value any    `json:"value"`
		Error string `json:"error"`
	}{Value: result}
	err := json.NewEncoder(m.requests).Encode(append([]any{function}, args...))
	if err == nil {
		err = m.replies.Decode(&reply)
	}
	if err != nil {
		m.close()
		return fmt.Errorf("%s.py stopped: %w", m.name, errors.Join(ctx.Err(), err))
	}
	if reply.Error != "" {
		return errors.New(reply.Error)
	}
	return nil
}

func (m *module) close() {
	if m.process != nil {
		_ = m.process.Process.Kill()
		_ = m.process.Wait()
		m.process = nil
	}
}
