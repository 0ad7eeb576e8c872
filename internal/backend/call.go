package backend

import (
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
)

// Local returns a call on rows that no other rank shares, as those of a query are.
func Local(method string, x *data.Matrix, work dispatch.Work) Call {
	return Call{Method: method, Input: ranks.Alone(x), Work: work}
}
