package modelfile

import (
	"encoding/json"
	"fmt"
)

// Object is a JSON object whose members keep their order, so that a model always gives the same bytes.
type Object []Member

// Member ties a key to a pointer for encoding/json.
type Member struct {
	Name  string
	Value any
}

// MarshalJSON writes every member.
func (o *Object) MarshalJSON() ([]byte, error) {
	text := []byte("{")
	for i, member := range *o {
		value, err := json.Marshal(member.Value)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			text = append(text, ',')
		}
		text = fmt.Appendf(text, "%q:%s", member.Name, value)
	}
	return append(text, '}'), nil
}

// UnmarshalJSON fills the members that the text has, and skips keys that o lacks.
func (o *Object) UnmarshalJSON(text []byte) error {
	var found map[string]json.RawMessage
	if err := json.Unmarshal(text, &found); err != nil {
		return err
	}
	for _, member := range *o {
		if value, ok := found[member.Name]; ok {
			if err := json.Unmarshal(value, member.Value); err != nil {
				return fmt.Errorf("%s: %w", member.Name, err)
			}
		}
	}
	return nil
}
