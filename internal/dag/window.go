package dag

// A Window holds a value for each id of a range that slides upwards. The zero value is empty.
type Window[I ID, T any] struct {
	ring        []T // its length is a power of two
	first, next I
}

// Span returns the range of ids, half-open.
func (w *Window[I, T]) Span() (first, next I) { return w.first, w.next }

// Get returns the value for an id, which is zero if it has none.
func (w *Window[I, T]) Get(id I) (value T) {
	if w.first <= id && id < w.next {
		value = w.ring[int(id)&(len(w.ring)-1)]
	}
	return value
}

// Set sets the value for an id that has not been dropped, and extends the range to it.
func (w *Window[I, T]) Set(id I, value T) {
	if int(id-w.first) >= len(w.ring) {
		size := max(len(w.ring), 64)
		for size <= int(id-w.first) {
			size *= 2
		}
		ring := make([]T, size)
		for i := w.first; i < w.next; i++ {
			ring[int(i)&(size-1)] = w.Get(i)
		}
		w.ring = ring
	}
	w.ring[int(id)&(len(w.ring)-1)] = value
	w.next = max(w.next, id+1)
}

// DropFirst removes the lowest id from the range, and returns its value.
func (w *Window[I, T]) DropFirst() T {
	value := w.Get(w.first)
	if w.first < w.next {
		var zero T
		w.ring[int(w.first)&(len(w.ring)-1)] = zero
	}
	w.first++
	w.next = max(w.next, w.first)
	return value
}
