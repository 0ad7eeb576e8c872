package memres

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/gpuaccel/gpuaccel/internal/sys/logging"
)

// Logging writes one record at info level for each allocation and release, failed or not.
// A nil logger means the library's own.
func Logging(upstream Resource, logger *slog.Logger) Resource {
	return &logged{upstream: required(upstream, "Logging"), logger: logger}
}

type logged struct {
	upstream Resource
	logger   *slog.Logger
}

func (r *logged) Allocate(bytes int, stream *Stream) (Pointer, error) {
	p, err := r.upstream.Allocate(bytes, stream)
	r.log("gpuaccel: allocate", p, bytes, stream, err)
	return p, err
}

func (r *logged) Deallocate(p Pointer, bytes int, stream *Stream) error {
	err := r.upstream.Deallocate(p, bytes, stream)
	r.log("gpuaccel: deallocate", p, bytes, stream, err)
	return err
}

func (r *logged) log(message string, p Pointer, bytes int, stream *Stream, err error) {
	ctx, logger := context.Background(), r.logger
	if logger == nil {
		logger = logging.Logger()
	}
	if !logger.Enabled(ctx, slog.LevelInfo) {
		return
	}
	attributes := []slog.Attr{
		slog.Int("device", stream.Device()),
		slog.Int("bytes", bytes),
		slog.String("pointer", fmt.Sprintf("%#x", uintptr(p))),
		slog.String("stream", fmt.Sprintf("%#x", stream.Handle())),
	}
	if err != nil {
		attributes = append(attributes, slog.Any("error", err))
	}
	logger.LogAttrs(ctx, slog.LevelInfo, message, attributes...)
}
