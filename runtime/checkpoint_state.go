package runtime

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

func marshalsItself(t reflect.Type) bool {
	if t.Kind() != reflect.Pointer {
		t = reflect.PointerTo(t)
	}
	return t.Implements(reflect.TypeFor[json.Marshaler]()) || t.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

// checkState refuses a type of which JSON would silently keep only a part.
func checkState(t reflect.Type, seen map[reflect.Type]bool) error {
	if seen[t] {
		return nil
	}
	seen[t] = true
	if t.Kind() != reflect.Pointer && marshalsItself(t) {
		return checkEmbedding(t)
	}
	switch t.Kind() {
	case reflect.Array, reflect.Slice, reflect.Map, reflect.Pointer:
		return checkState(t.Elem(), seen)
	case reflect.Interface:
		return fmt.Errorf("a checkpoint's state is stored as JSON, which would lose the type in a %v; use a concrete type", t)
	case reflect.Struct:
		for field := range t.Fields() {
			if field.Tag.Get("json") == "-" {
				continue
			}
			if !field.IsExported() && (!field.Anonymous || field.Type.Kind() != reflect.Struct) {
				return fmt.Errorf("a checkpoint's state is stored as JSON, which would leave out the field %s of %v; export it", field.Name, t)
			}
			if err := checkState(field.Type, seen); err != nil {
				return err
			}
		}
	default:
	}
	return nil
}

// checkEmbedding refuses a struct that may have its marshalling method from one of several fields.
func checkEmbedding(t reflect.Type) error {
	if t.Kind() != reflect.Struct || t.NumField() < 2 {
		return nil
	}
	for field := range t.Fields() {
		if field.Anonymous && marshalsItself(field.Type) {
			return fmt.Errorf("a checkpoint's state is stored as JSON, which would keep only the embedded %v of %v; give that field a name", field.Type, t)
		}
	}
	return nil
}

// decodeState refuses a text with a field that S lacks, or without one that S always stores.
func decodeState[S any](text []byte) (state S, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&state); err != nil {
		return state, err
	}
	again, err := json.Marshal(&state)
	if err != nil || bytes.Equal(again, text) {
		return state, err
	}
	var stored, wanted any
	if json.Unmarshal(text, &stored) != nil || json.Unmarshal(again, &wanted) != nil {
		return state, nil // a number too large for a float64
	}
	return state, checkFields(stored, wanted)
}

func checkFields(stored, wanted any) error {
	switch wanted := wanted.(type) {
	case map[string]any:
		stored, _ := stored.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(wanted)) {
			value, ok := stored[name]
			if !ok {
				return fmt.Errorf("it lacks the field %q", name)
			}
			if err := checkFields(value, wanted[name]); err != nil {
				return err
			}
		}
	case []any:
		stored, _ := stored.([]any)
		if len(stored) != len(wanted) {
			return fmt.Errorf("it has an array of %d elements, not %d", len(stored), len(wanted))
		}
		for i := range wanted {
			if err := checkFields(stored[i], wanted[i]); err != nil {
				return err
			}
		}
	}
	return nil
}
