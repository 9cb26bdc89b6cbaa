package runtime

import (
	"path/filepath"
	"reflect"
	"strconv"

	"github.com/celer/celer/internal/divergence"
	"github.com/celer/celer/taskgraph"
)

// Load returns a buffer with the shape and contents of a NumPy .npy file, which every node must be able
// to open. Each reads only its own part; pass the split hint that the program's kernels will use.
//
// Numbers of another type are converted. Floats are rounded, but any other loss fails the job. The header
// is read at once, and an error in it is returned without failing the job. The elements are read by a
// task; until that has run the file may be replaced or removed, but not rewritten in place.
func Load[T any](q *Queue, path string, hints ...Hint) (*Buffer[T], error) {
	site := q.site()
	if err := q.Err(); err != nil {
		return nil, err
	}
	file, err := openSource(path, reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	q.engine.Agree("load of", strconv.Quote(path), site, divergence.Fact{Label: "file", Value: file.Summary()})
	b := newBuffer[T](q, taskgraph.BufferSpec{Name: filepath.Base(path), Shape: file.Shape()}, nil, false, site)
	b.load(file, hints, site)
	return b, q.Err()
}
