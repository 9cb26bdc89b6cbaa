package divergence

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// An element is what hashing needs to know of a type of numbers, booleans, arrays and structs.
type element struct {
	name uint64
	// mask has 0xff for each byte of a value that counts. It is nil if all do.
	mask []byte
}

func newElement(t reflect.Type) *element {
	e := &element{name: xxhash.Sum64String(t.String())}
	if padded(t) {
		for t.Kind() == reflect.Array {
			t = t.Elem() // the mask repeats
		}
		e.mask = make([]byte, t.Size())
		markFields(e.mask, t)
	}
	return e
}

// padded reports whether a type has bytes that a program cannot set: gaps, or blank fields.
func padded(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return t.Len() > 0 && padded(t.Elem())
	case reflect.Struct:
		var used uintptr
		for field := range t.Fields() {
			if padded(field.Type) {
				return true
			}
			if field.Name != "_" {
				used += field.Type.Size()
			}
		}
		return used < t.Size()
	default:
		return false
	}
}

func markFields(mask []byte, t reflect.Type) {
	switch {
	case !padded(t):
		for i := range t.Size() {
			mask[i] = 0xff
		}
	case t.Kind() == reflect.Array:
		size := t.Elem().Size()
		markFields(mask, t.Elem())
		for at := size; at < t.Size(); at += size {
			copy(mask[at:], mask[:size])
		}
	default:
		for field := range t.Fields() {
			if field.Name != "_" {
				markFields(mask[field.Offset:], field.Type)
			}
		}
	}
}

// hash returns the hash of any number of values, without their padding. It copies none of them whole.
func (e *element) hash(values []byte) uint64 {
	if e.mask == nil {
		return hash(values)
	}
	var (
		digest xxhash.Digest
		block  [512]byte
		at     int // in the mask
	)
	digest.Reset()
	for len(values) > 0 {
		n := copy(block[:], values)
		for i := range block[:n] {
			block[i] &= e.mask[at]
			if at++; at == len(e.mask) {
				at = 0
			}
		}
		_, _ = digest.Write(block[:n]) // it never fails
		values = values[n:]
	}
	return digest.Sum64()
}

// longestValue is how much of a value's text a report shows.
const longestValue = 80

func describeValue(t reflect.Type, data []byte) string {
	value := reflect.New(t)
	copy(unsafe.Slice((*byte)(value.UnsafePointer()), t.Size()), data)
	text := fmt.Sprintf("%+v", value.Elem())
	if kind := t.Kind(); len(text) > longestValue || text == "NaN" || kind == reflect.Struct || kind == reflect.Array {
		// Values that differ may print alike.
		return fmt.Sprintf("%.*s (%s)", longestValue, text, short(newElement(t).hash(data)))
	}
	return text
}
