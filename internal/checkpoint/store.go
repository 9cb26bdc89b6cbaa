package checkpoint

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/celer/celer/internal/agree"
)

// A Store is one node's handle on a directory of checkpoints. All nodes call Find and Write together, one
// call at a time, and get the same outcome.
type Store struct {
	program string
	node    int
	nodes   int
	dir     directory
	// whole is the number of the newest checkpoint that this job has found whole or has written. It is 0 if
	// there is none, and -1 until the job has looked.
	whole int
}

// NewStore returns a handle, and touches nothing yet.
func NewStore(dir, program string, node, nodes int) *Store {
	return &Store{program: program, node: node, nodes: nodes, dir: directory{path: dir}, whole: -1}
}

// Close lets other jobs use the directory. A call in progress makes no checkpoint appear or vanish after it.
func (s *Store) Close() { s.dir.close() }

// A call is one Find or Write.
type call struct {
	*Store
	agree.Team
}

// lead has node 0 run f, and gives every node the outcome.
func (c call) lead(f func() ([]byte, error)) ([]byte, error) { return c.Lead(c.node == 0, f) }

func npyPath(dir, name string) string { return filepath.Join(dir, name+".npy") }

// sumBlocks returns the checksums of all blocks of a manifest's files, in order. Each node reads a share.
func (c call) sumBlocks(dir string, m *Manifest) ([]uint32, error) {
	total := int64(0)
	for _, f := range m.Files {
		total += blocks(f.Size, m.BlockSize)
	}
	first, end := total*int64(c.node)/int64(c.nodes), total*int64(c.node+1)/int64(c.nodes)
	var (
		own []byte
		err error
	)
	for _, f := range m.Files {
		count := blocks(f.Size, m.BlockSize)
		if lo, hi := max(first, 0), min(end, count); lo < hi && err == nil {
			own, err = c.appendSums(own, npyPath(dir, f.Name), f.Size, m.BlockSize, lo, hi)
		}
		first, end = first-count, end-count
	}
	shares, err := c.Gather(own, err)
	var sums []uint32
	for _, share := range shares {
		for ; len(share) > 0; share = share[4:] {
			sums = append(sums, binary.LittleEndian.Uint32(share))
		}
	}
	return sums, err
}

func (c call) appendSums(sums []byte, path string, size, blockSize, first, end int64) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("node %d finds no %s", c.node, filepath.Base(path))
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() != size:
		return nil, fmt.Errorf("%s has %d bytes, not %d", filepath.Base(path), info.Size(), size)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	buffer := make([]byte, min(size, 256<<10))
	for block := first; block < end; block++ {
		hash := crc32.New(castagnoli)
		if _, err := io.CopyBuffer(hash, io.NewSectionReader(file, block*blockSize, blockSize), buffer); err != nil {
			return nil, err
		}
		if err := c.Context.Err(); err != nil {
			return nil, err
		}
		sums = binary.LittleEndian.AppendUint32(sums, hash.Sum32())
	}
	return sums, nil
}
