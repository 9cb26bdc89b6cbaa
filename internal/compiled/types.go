package compiled

import (
	"reflect"
	"strconv"

	"github.com/celer/celer/internal/compiler/ir"
)

var basicTypes = [...]reflect.Type{
	ir.Bool: reflect.TypeFor[bool](),
	ir.Int8: reflect.TypeFor[int8](), ir.Int16: reflect.TypeFor[int16](),
	ir.Int32: reflect.TypeFor[int32](), ir.Int64: reflect.TypeFor[int64](),
	ir.Uint8: reflect.TypeFor[uint8](), ir.Uint16: reflect.TypeFor[uint16](),
	ir.Uint32: reflect.TypeFor[uint32](), ir.Uint64: reflect.TypeFor[uint64](),
	ir.Float32: reflect.TypeFor[float32](), ir.Float64: reflect.TypeFor[float64](),
}

func goType(t *ir.Type) reflect.Type {
	switch t.Kind {
	case ir.Array:
		return reflect.ArrayOf(t.Len, goType(t.Elem))
	case ir.Struct:
		fields := make([]reflect.StructField, len(t.Fields))
		for i, field := range t.Fields {
			fields[i] = reflect.StructField{Name: "F" + strconv.Itoa(i), Type: goType(field.Type)}
		}
		return reflect.StructOf(fields)
	}
	return basicTypes[t.Kind]
}

// matches reports whether two types have the same parts, of the same kinds.
func matches(want *ir.Type, t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Int:
		return want.Kind == ir.Int64
	case reflect.Uint, reflect.Uintptr:
		return want.Kind == ir.Uint64
	case reflect.Array:
		return want.Kind == ir.Array && want.Len == t.Len() && matches(want.Elem, t.Elem())
	case reflect.Struct:
		if want.Kind != ir.Struct || len(want.Fields) != t.NumField() {
			return false
		}
		for i, field := range want.Fields {
			if !matches(field.Type, t.Field(i).Type) {
				return false
			}
		}
		return true
	}
	return !want.Composite() && basicTypes[want.Kind].Kind() == t.Kind()
}
