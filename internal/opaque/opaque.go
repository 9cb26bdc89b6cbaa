// Package opaque lets public packages hand each other values that users cannot look into, so that
// their insides stay free to change.
package opaque

// Of holds a value that only this module can read.
type Of[T any] struct{ value T }

// Seal hides a value.
func Seal[T any](value T) Of[T] { return Of[T]{value} }

// Open returns the hidden value.
func Open[T any](sealed Of[T]) T { return sealed.value }
