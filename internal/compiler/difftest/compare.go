package difftest

import (
	"fmt"
	"math"
	"reflect"
)

// difference describes the first place at which two values differ, or returns "".
func difference(got, want reflect.Value, ulps uint64) string {
	switch want.Kind() {
	case reflect.Slice, reflect.Array:
		for i := range want.Len() {
			if d := difference(got.Index(i), want.Index(i), ulps); d != "" {
				return fmt.Sprintf("[%d]%s", i, d)
			}
		}
		return ""
	case reflect.Struct:
		for i := range want.NumField() {
			if d := difference(got.Field(i), want.Field(i), ulps); d != "" {
				return "." + want.Type().Field(i).Name + d
			}
		}
		return ""
	case reflect.Float32, reflect.Float64:
		if near(got.Float(), want.Float(), want.Type().Bits(), ulps) {
			return ""
		}
	default:
		if got.Equal(want) {
			return ""
		}
	}
	return fmt.Sprintf(" is %v, want %v", got, want)
}

// near reports whether two floats of a size have one sign and at most ulps steps between them, or are both NaN.
func near(a, b float64, size int, ulps uint64) bool {
	if math.IsNaN(a) || math.IsNaN(b) {
		return math.IsNaN(a) && math.IsNaN(b)
	}
	x, y := math.Float64bits(a), math.Float64bits(b)
	if size == 32 {
		x, y = uint64(math.Float32bits(float32(a))), uint64(math.Float32bits(float32(b)))
	}
	return math.Signbit(a) == math.Signbit(b) && max(x, y)-min(x, y) <= ulps
}
