package dispatch

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/sys/logging"
)

func logsCalls(ctx context.Context) bool { return logging.Logger().Enabled(ctx, slog.LevelInfo) }

func logCall(ctx context.Context, method string, shape matrix.Shape, o Outcome, took time.Duration) {
	placement := o.Placement
	attrs := []slog.Attr{slog.String("method", method), slog.Int("rows", shape.Rows), slog.Int("cols", shape.Cols)}
	for _, field := range [][2]string{
		{"backend", string(placement.Backend)},
		{"device", placement.Device},
		{"reason", string(placement.Reason)},
		{"detail", placement.Detail},
	} {
		if field[1] != "" {
			attrs = append(attrs, slog.String(field[0], field[1]))
		}
	}
	if o.batchRows > 0 {
		attrs = append(attrs, slog.Int("batch", o.batchRows))
	}
	if o.Usage.Streamed {
		attrs = append(attrs, slog.Bool("streamed", true))
	}
	attrs = append(attrs, slog.Duration("duration", took))
	if o.Err != nil {
		attrs = append(attrs, slog.Any("error", o.Err))
	}
	logging.Logger().LogAttrs(ctx, slog.LevelInfo, "gpuaccel: call", attrs...)
}

// methodKey is the context key of the method's name. It is set only while calls are logged.
type methodKey struct{}

// LogStep logs, at debug level, a step of the call that a session serves.
func LogStep(s *gpu.Session, message string) {
	logging.Logger().DebugContext(s.Context(), message, "method", s.Context().Value(methodKey{}))
}

// warned holds the warnings given so far: each is a reason, or a reason and the GPU that it applies to.
var warned sync.Map

func warnOnce(ctx context.Context, call Call, obstacle *accel.UnavailableError) {
	if obstacle.Reason == accel.FasterOnCPU {
		return
	}
	if _, already := warned.LoadOrStore(obstacle.Reason, true); !already {
		logging.Logger().WarnContext(ctx, "gpuaccel: falling back to the CPU",
			"method", call.Method, "reason", string(obstacle.Reason), "detail", obstacle.Err.Error())
	}
}
