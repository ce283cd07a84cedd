package tool

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// Invoke decodes checked arguments for run, and encodes what it returns: a
// string as it is, and anything else as JSON.
func Invoke[In, Out any](arguments []byte, run func(In) (Out, error)) (string, error) {
	var in In
	if err := decode(arguments, &in); err != nil {
		return "", fmt.Errorf("invalid arguments: %w", err)
	}
	out, err := run(in)
	if err != nil {
		return "", err
	}
	if text, ok := any(out).(string); ok {
		return text, nil
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(out); err != nil {
		return "", fmt.Errorf("the tool ran, but its result has no JSON form: %w; %w", err, ErrUnknownOutcome)
	}
	return strings.TrimSuffix(encoded.String(), "\n"), nil
}

// decode is json.Unmarshal, except that an integer which a float64 would round
// reaches a field of type any as a json.Number.
func decode(arguments []byte, into any) error {
	if !hasLongNumber(arguments) {
		return json.Unmarshal(arguments, into)
	}
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	floatExact(reflect.ValueOf(into))
	return nil
}

// hasLongNumber reports whether text has 16 digits in a row. A float64 holds every shorter integer.
func hasLongNumber(text []byte) bool {
	digits := 0
	for _, c := range text {
		digits++
		if c < '0' || c > '9' {
			digits = 0
		} else if digits == 16 {
			return true
		}
	}
	return false
}

// floatExact turns the json.Numbers that interfaces in v hold into float64s, where that loses no digit of an integer.
func floatExact(v reflect.Value) {
	switch v.Kind() {
	case reflect.Interface:
		if v.IsNil() || v.Elem().Type() != reflect.TypeFor[json.Number]() {
			floatExact(v.Elem())
			return
		}
		text := v.Elem().String()
		number, _ := strconv.ParseFloat(text, 64) // validation has checked its range
		if v.CanSet() && v.NumMethod() == 0 && (strings.ContainsAny(text, ".eE") || strconv.FormatFloat(number, 'f', -1, 64) == text) {
			v.Set(reflect.ValueOf(number))
		}
	case reflect.Pointer:
		floatExact(v.Elem())
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() || field.Anonymous {
				floatExact(value)
			}
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			floatExact(v.Index(i))
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			if value.CanInterface() {
				own := reflect.New(value.Type()).Elem() // a map's value cannot be set in place
				own.Set(value)
				floatExact(own)
				v.SetMapIndex(key, own)
			}
		}
	}
}
