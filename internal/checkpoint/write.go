package checkpoint

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/agree"
	"github.com/celer/celer/internal/atomicfile"
	"github.com/celer/celer/internal/npy"
)

// A Part is the box of an array that this node writes, which may be empty, and its elements in row-major order.
type Part struct {
	Array
	Box  grid.Box
	Data []byte
}

// A plan is what node 0 tells the others of a new draft.
type plan struct {
	Draft string
	Sizes []int64
}

// Write makes a checkpoint of node 0's state and all nodes' parts, and then removes all others but the newest
// whole one. After an error the directory is as it was.
func (s *Store) Write(team agree.Team, state []byte, parts []Part) error {
	if err := (call{s, team}).write(state, parts); err != nil {
		return fmt.Errorf("writing a checkpoint to %s: %w", s.dir.path, err)
	}
	return nil
}

func (c call) write(state []byte, parts []Part) error {
	var p plan
	defer func() {
		if c.node == 0 && p.Draft != "" {
			_ = os.RemoveAll(filepath.Join(c.dir.path, p.Draft)) // it is gone if all went well
		}
	}()
	text, err := c.lead(func() ([]byte, error) {
		if err := c.createDraft(&p, parts); err != nil {
			return nil, err
		}
		return json.Marshal(p)
	})
	if err == nil {
		err = json.Unmarshal(text, &p)
	}
	if err != nil {
		return err
	}
	if len(p.Sizes) != len(parts) {
		return fmt.Errorf("node 0 saves %d buffers, and node %d saves %d", len(p.Sizes), c.node, len(parts))
	}

	draft := filepath.Join(c.dir.path, p.Draft)
	m := &Manifest{Format: format, Program: c.program, State: state, BlockSize: blockSize, Files: []File{}}
	for i, part := range parts {
		if err == nil {
			err = npy.WriteBox(npyPath(draft, part.Name), part.Elem, part.Shape, part.Data, part.Box, part.Box)
		}
		m.Files = append(m.Files, part.file())
		m.Files[i].Size = p.Sizes[i]
	}
	if _, err := c.Gather(nil, err); err != nil {
		return err
	}
	sums, err := c.sumBlocks(draft, m)
	if err != nil {
		return err
	}
	_, err = c.lead(func() ([]byte, error) { return nil, c.commit(draft, m, sums) })
	return err
}

func (c call) createDraft(p *plan, parts []Part) error {
	if err := c.dir.claim(); err != nil {
		return err
	}
	if c.whole < 0 {
		// They would be removed in time, and nobody has checked whose they are.
		if numbers, err := c.dir.numbers(); err != nil {
			return err
		} else if len(numbers) > 0 {
			return fmt.Errorf("it holds %s, which this job has not restored; restore it or remove it", filepath.Base(c.dir.checkpoint(numbers[0])))
		}
		c.whole = 0
	}
	p.Draft = newDraftName()
	draft := filepath.Join(c.dir.path, p.Draft)
	if err := c.dir.change(func() error { return os.Mkdir(draft, 0o777) }); err != nil {
		return err
	}
	for _, part := range parts {
		path := npyPath(draft, part.Name)
		file, err := npy.Create(path, part.Elem, part.Shape)
		if err != nil {
			return err
		}
		if err := file.Commit(); err != nil { // the draft as a whole is what must not show
			return err
		}
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		p.Sizes = append(p.Sizes, info.Size())
	}
	return nil
}

func (c call) commit(draft string, m *Manifest, sums []uint32) error {
	for i := range m.Files {
		count := blocks(m.Files[i].Size, m.BlockSize)
		m.Files[i].CRC32C, sums = sums[:count], sums[count:]
	}
	text, err := m.encode()
	if err != nil {
		return err
	}
	if err := atomicfile.Write(filepath.Join(draft, manifestName), func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	}); err != nil {
		return err
	}
	number, err := c.dir.publish(draft, c.whole)
	if err == nil {
		c.whole = number
	}
	return err
}
