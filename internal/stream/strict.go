package stream

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
)

// DecodeStrict reads exactly one JSON value, and names any key it does not know.
func DecodeStrict[T any](data []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff"))))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	var mismatch *json.UnmarshalTypeError
	switch {
	case errors.As(err, &mismatch):
		return explainMismatch(mismatch)
	case errors.Is(err, io.EOF):
		return errors.New("expected a JSON object, but there is nothing")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the JSON is cut short")
	case err != nil:
		return errors.New(strings.Replace(err.Error(), "json: unknown field", "unknown key", 1))
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("there is more after the JSON object")
	}
	return nil
}

// badValue is the one kind of error to which encoding/json adds the key's name.
func badValue[T any](data []byte) error {
	return &json.UnmarshalTypeError{Value: string(data), Type: reflect.TypeFor[T]()}
}

func explainMismatch(mismatch *json.UnmarshalTypeError) error {
	expected, isOurs := map[reflect.Type]string{
		reflect.TypeFor[Duration](): `a duration such as "200ms", "5s" or "10m"`,
		reflect.TypeFor[Size]():     sizeExample,
		reflect.TypeFor[Template](): `a template such as "${device}"`,
	}[mismatch.Type]
	switch {
	case isOurs:
		return fmt.Errorf("%s is %s; it must be %s", mismatch.Field, mismatch.Value, expected)
	case mismatch.Field != "":
		return fmt.Errorf("%s cannot be a JSON %s", mismatch.Field, mismatch.Value)
	}
	return fmt.Errorf("expected a JSON object, not a JSON %s", mismatch.Value)
}

func decodeSection[T any](name string, data []byte, into *T) error {
	if err := DecodeStrict(data, into); err != nil {
		return fmt.Errorf("in %s: %w", name, err)
	}
	return nil
}
