package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"
)

// Infer returns the JSON Schema of In, with the values in its fields' enum tags.
func Infer[In any]() (json.RawMessage, error) {
	schema, err := jsonschema.For[In](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {},
		reflect.TypeFor[time.Time]():       {Type: "string", Format: "date-time"},
		reflect.TypeFor[[]byte]():          {Type: "string", ContentEncoding: "base64"},
	}})
	if err != nil {
		return nil, err
	}
	if err := refine(schema, reflect.TypeFor[In]()); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(schema)
	return json.RawMessage(spelledOut(gjson.ParseBytes(encoded))), err
}

// refine adds enums, and drops the "null" that pointers and slices get, as some
// providers refuse a list of types.
func refine(s *jsonschema.Schema, t reflect.Type) error {
	if s == nil {
		return nil
	}
	if len(s.Types) == 2 && s.Types[0] == "null" {
		s.Type, s.Types = s.Types[1], nil
	}
	switch t.Kind() {
	case reflect.Pointer:
		return refine(s, t.Elem())
	case reflect.Slice, reflect.Array:
		return refine(s.Items, t.Elem())
	case reflect.Map:
		return refine(s.AdditionalProperties, t.Elem())
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "" {
				name = field.Name
			}
			if property := s.Properties[name]; property != nil && field.IsExported() {
				err := refine(property, field.Type)
				if slices.Contains(strings.Split(options, ","), "string") && slices.Contains([]string{"integer", "number", "boolean"}, property.Type) {
					property.Type, property.Minimum, property.Maximum = "string", nil, nil // Go decodes such a field only from quotes
				}
				if err := errors.Join(err, addEnum(property, field.Tag.Get("enum"))); err != nil {
					return fmt.Errorf("field %s: %w", field.Name, err)
				}
			}
		}
	}
	return nil
}

func addEnum(s *jsonschema.Schema, tag string) error {
	if tag == "" {
		return nil
	}
	for s.Items != nil {
		s = s.Items
	}
	for text := range strings.SplitSeq(tag, ",") {
		var value any = strings.TrimSpace(text)
		if s.Type != "string" {
			if err := json.Unmarshal([]byte(text), &value); err != nil {
				return fmt.Errorf("the enum value %q is no %s", text, s.Type)
			}
		}
		s.Enum = append(s.Enum, value)
	}
	return nil
}
