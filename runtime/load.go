package runtime

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strconv"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/divergence"
	"github.com/celer/celer/internal/npy"
	"github.com/celer/celer/taskgraph"
)

// Load returns a buffer with the shape and contents of a NumPy .npy file, which every node must be able
// to open. Each reads only its own part; pass the split hint that the program's kernels will use.
//
// Numbers of another type are converted. Floats are rounded, but any other loss fails the job. The header
// is read at once, and an error in it is returned without failing the job. The elements are read by a
// task; until that has run the file may be replaced or removed, but not rewritten in place.
func Load[T any](q *Queue, path string, hints ...Hint) (*Buffer[T], error) {
	site, elem := q.site(), reflect.TypeFor[T]()
	if err := q.Err(); err != nil {
		return nil, err
	}
	before, _ := os.Stat(path) // Open explains any error
	file, err := npy.Open(path)
	if err != nil {
		return nil, err
	}
	release := func() { _ = file.Close() } // it was only read
	if err := file.Check(elem); err != nil {
		release()
		return nil, err
	}
	q.engine.Agree("load of", strconv.Quote(path), site, divergence.Fact{Label: "file", Value: file.Summary()})
	b := newBuffer[T](q, taskgraph.BufferSpec{Name: filepath.Base(path), Shape: file.Shape()}, nil, false, site)
	dst := b.DiscardWrite(grid.OneToOne())
	q.submitWith(HostTask{Name: "load", Range: b.Box(), Args: []Arg{dst}, Hints: hints, Go: func(ch *Chunk) error {
		piece := dst.piece(ch)
		if err := file.ReadBox(elem, bytesOf(piece), piece.Allocated, ch.Box); err != nil {
			return err
		}
		if after, err := os.Stat(path); err == nil && os.SameFile(before, after) && !after.ModTime().Equal(before.ModTime()) {
			return fmt.Errorf("%s: the file was rewritten while it was being loaded", path)
		}
		return nil
	}}, site, release)
	return b, q.Err()
}
