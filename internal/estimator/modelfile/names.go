package modelfile

import (
	"encoding/json"

	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
)

// Names is what the training table called things. It is optional.
type Names = schema.Names

// encodeNames returns the header's key "names", or nil if there are none.
func encodeNames(names *Names) (json.RawMessage, error) {
	if names == nil || names.IsEmpty() {
		return nil, nil
	}
	saved, err := names.ToSave()
	if err != nil {
		return nil, err
	}
	return json.Marshal(saved)
}
