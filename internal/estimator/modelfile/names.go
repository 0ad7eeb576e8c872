package modelfile

import (
	"encoding/json"
	"fmt"
)

// Names is what the training file called things. It is optional, and no model depends on it.
type Names struct {
	Columns []string `json:"columns,omitempty"` // of X, in order; a column of vectors has one name
	Targets []string `json:"targets,omitempty"`
	Classes []string `json:"classes,omitempty"` // the text that each label stands for, from label 0
}

// WithNames returns a file that holds the same model as b, and these names.
func WithNames(b []byte, names Names) ([]byte, error) {
	if len(names.Columns)+len(names.Targets)+len(names.Classes) == 0 {
		return b, nil
	}
	h, body, err := open(b)
	if err != nil {
		return nil, err
	}
	if h.Names, err = json.Marshal(names); err != nil {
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
