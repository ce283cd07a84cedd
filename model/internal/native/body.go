package native

import (
	"encoding/json"
	"maps"
)

// Fields is a JSON object under construction.
type Fields = map[string]any

// Merge lays extra over fields: objects merge, nil removes a field, and any
// other value replaces it. It changes no map but fields itself.
func Merge(fields, extra Fields) {
	for name, value := range extra {
		over, overIsObject := value.(Fields)
		under, underIsObject := fields[name].(Fields)
		switch {
		case value == nil:
			delete(fields, name)
		case overIsObject && underIsObject:
			under = maps.Clone(under)
			Merge(under, over)
			fields[name] = under
		default:
			fields[name] = value
		}
	}
}

// Body returns the object of the fields, which must not be empty, and one more:
// the named array, whose content is the pieces joined. They are copied once and
// not parsed, which is what keeps a long history cheap.
func Body(fields Fields, name string, pieces [][]byte) ([]byte, error) {
	head, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	opening, closing := `,"`+name+`":[`, `]}`
	size := len(head) + len(opening) + len(closing)
	for _, piece := range pieces {
		size += len(piece)
	}
	body := append(make([]byte, 0, size), head[:len(head)-1]...)
	body = append(body, opening...)
	for _, piece := range pieces {
		body = append(body, piece...)
	}
	return append(body, closing...), nil
}

// Elements returns the values as they stand inside a JSON array.
func Elements(values []any) ([]byte, error) {
	array, err := json.Marshal(values)
	if err != nil {
		return nil, err
	}
	return array[1 : len(array)-1], nil
}
