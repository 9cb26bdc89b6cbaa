package checkpoint

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/celer/celer/internal/agree"
)

// Found is a checkpoint whose files all match their checksums.
type Found struct {
	Dir   string
	State []byte
}

// Path returns the file of a buffer.
func (f *Found) Path(name string) string { return npyPath(f.Dir, name) }

// Find returns the newest whole checkpoint, or nil if the directory has no checkpoint at all. It tells
// passedOver, on every node, what is wrong with each newer one. It is an error if all are damaged, or if the
// newest whose manifest can be read is of another program, other buffers or a newer format.
func (s *Store) Find(team agree.Team, arrays []Array, passedOver func(error)) (*Found, error) {
	c := call{s, team}
	listing, err := c.lead(func() ([]byte, error) {
		if err := s.dir.claim(); err != nil {
			return nil, err
		}
		numbers, err := s.dir.numbers()
		if err != nil {
			return nil, err
		}
		return json.Marshal(numbers)
	})
	var numbers []int
	if err == nil {
		err = json.Unmarshal(listing, &numbers)
	}
	if err != nil {
		return nil, fmt.Errorf("looking for a checkpoint: %w", err)
	}

	var damaged []error
	for _, number := range numbers {
		dir := s.dir.checkpoint(number)
		m, err := c.manifest(dir)
		if errors.Is(err, errNewer) {
			return nil, fmt.Errorf("cannot resume from %s: %w", dir, err)
		}
		if err == nil {
			if err := m.fits(s.program, arrays); err != nil {
				return nil, fmt.Errorf("cannot resume from %s: %w", dir, err)
			}
			err = c.verify(dir, m)
		}
		if team.Context.Err() != nil {
			return nil, context.Cause(team.Context)
		}
		if err != nil {
			damaged = append(damaged, fmt.Errorf("%s is damaged: %w", dir, err))
			continue
		}
		for _, err := range damaged {
			passedOver(fmt.Errorf("%w; resuming from %s", err, filepath.Base(dir)))
		}
		s.whole = number
		return &Found{dir, m.State}, nil
	}
	if len(damaged) > 0 {
		return nil, fmt.Errorf("no checkpoint is whole: %s; if all nodes see the directory and may read its files, remove them to start afresh",
			strings.ReplaceAll(errors.Join(damaged...).Error(), "\n", "; "))
	}
	s.whole = 0
	return nil, nil
}

// manifest has node 0 read a manifest, and every node parse it.
func (c call) manifest(dir string) (*Manifest, error) {
	text, err := c.lead(func() ([]byte, error) { return readManifest(filepath.Join(dir, manifestName)) })
	if err != nil {
		return nil, err
	}
	return parseManifest(text)
}

func (c call) verify(dir string, m *Manifest) error {
	sums, err := c.sumBlocks(dir, m)
	if err != nil {
		return err
	}
	for _, f := range m.Files {
		for block, want := range f.CRC32C {
			if sums[block] != want {
				return fmt.Errorf("%s.npy does not match its checksum, in the block that starts at byte %d", f.Name, int64(block)*m.BlockSize)
			}
		}
		sums = sums[len(f.CRC32C):]
	}
	return nil
}
