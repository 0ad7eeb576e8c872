// Package logging holds the logger that every package of the library writes to.
package logging

import (
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
)

// LevelVariable sets the level of the default logger.
const LevelVariable = "GPUACCEL_LOG_LEVEL"

var (
	chosen   atomic.Pointer[slog.Logger]
	standard = sync.OnceValue(func() *slog.Logger { return newDefault(os.Getenv(LevelVariable)) })
)

// Set replaces the logger; nil restores the default.
func Set(logger *slog.Logger) { chosen.Store(logger) }

// Logger returns the logger in use.
func Logger() *slog.Logger {
	if logger := chosen.Load(); logger != nil {
		return logger
	}
	return standard()
}

func newDefault(setting string) *slog.Logger {
	level := slog.LevelWarn
	var err error
	switch name := strings.ToLower(strings.TrimSpace(setting)); name {
	case "", "warning":
	case "off":
		return slog.New(slog.DiscardHandler)
	default:
		err = level.UnmarshalText([]byte(name))
	}
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	if err != nil {
		logger.Warn("gpuaccel: ignoring "+LevelVariable+"; use debug, info, warn, error or off", "value", setting)
	}
	return logger
}
