package modelfile

import (
	"encoding/json"
	"fmt"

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

// WithNames returns a file that holds the same model as b, and these names.
func WithNames(b []byte, names Names) ([]byte, error) {
	if names.IsEmpty() {
		return b, nil
	}
	h, body, err := open(b)
	if err != nil {
		return nil, err
	}
	if h.Names, err = encodeNames(&names); err != nil {
		return nil, err
	}
	text, err := json.Marshal(h)
	if err != nil {
		return nil, err
	}
	return seal(append(startFrame(text, len(body)), body...)), nil
}

// NamesOf returns the names in a file, which are empty if it has none.
func NamesOf(b []byte) (names Names, err error) {
	h, _, err := open(b)
	if err != nil || h.Names == nil {
		return names, err
	}
	if err := json.Unmarshal(h.Names, &names); err != nil {
		return Names{}, fmt.Errorf("%w: its names: %w", ErrDamaged, err)
	}
	return names, nil
}
