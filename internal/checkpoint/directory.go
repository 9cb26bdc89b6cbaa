package checkpoint

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/celer/celer/internal/atomicfile"
)

const (
	checkpointPrefix = "checkpoint-"
	// draftPrefix marks a directory that is not a checkpoint yet, or any more.
	draftPrefix = ".draft-"
	lockName    = ".lock"
)

// A directory is where the checkpoints lie. Only node 0 changes what it holds.
type directory struct {
	path string

	mu     sync.Mutex // close may come at any time
	lock   *os.File
	closed bool
}

var errClosed = errors.New("the job has ended")

func (d *directory) checkpoint(number int) string {
	return filepath.Join(d.path, fmt.Sprintf("%s%06d", checkpointPrefix, number))
}

// change runs f, unless the directory has been closed and so may be another job's.
func (d *directory) change(f func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return errClosed
	}
	return f()
}

// claim creates the directory, keeps other jobs out of it, and removes what dead ones left half done.
func (d *directory) claim() error {
	return d.change(func() (err error) {
		if d.lock != nil {
			return nil
		}
		if _, err := os.Stat(filepath.Join(d.path, manifestName)); err == nil && strings.HasPrefix(filepath.Base(d.path), checkpointPrefix) {
			return fmt.Errorf("%s is one checkpoint; name the directory that holds it", d.path)
		}
		if err := os.MkdirAll(d.path, 0o777); err != nil {
			return err
		}
		lock, err := os.OpenFile(filepath.Join(d.path, lockName), os.O_CREATE|os.O_RDWR, 0o666)
		if err != nil {
			return err
		}
		// Any other error means a file system without locks, on which the user has to take care.
		if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
			return errors.Join(fmt.Errorf("%s is in use by another job", d.path), lock.Close())
		}
		d.lock = lock
		return d.removeDrafts()
	})
}

func (d *directory) removeDrafts() error {
	entries, err := os.ReadDir(d.path)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), draftPrefix) {
			// Under another name, a writer that still runs adds no files to it. At worst it wastes space.
			if name := filepath.Join(d.path, newDraftName()); os.Rename(filepath.Join(d.path, entry.Name()), name) == nil {
				_ = os.RemoveAll(name)
			}
		}
	}
	return err
}

// close removes what this job leaves half done, as the process may exit before its writer does that.
func (d *directory) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed = true; d.lock != nil {
		_ = d.removeDrafts() // the next job tries again
		_ = d.lock.Close()   // nothing was written
		d.lock = nil
	}
}

// numbers returns those of the checkpoints, the newest first.
func (d *directory) numbers() (numbers []int, err error) {
	entries, err := os.ReadDir(d.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		digits, _ := strings.CutPrefix(entry.Name(), checkpointPrefix)
		if n, err := strconv.ParseUint(digits, 10, 62); err == nil && n > 0 && filepath.Base(d.checkpoint(int(n))) == entry.Name() {
			numbers = append(numbers, int(n))
		}
	}
	slices.Sort(numbers)
	slices.Reverse(numbers)
	return numbers, err
}

func newDraftName() string { return draftPrefix + rand.Text()[:12] }

// publish makes a complete draft the newest checkpoint, and then removes those older than keep.
func (d *directory) publish(draft string, keep int) (number int, err error) {
	var doomed []string
	err = d.change(func() error {
		numbers, err := d.numbers()
		if err != nil {
			return err
		}
		if number = 1; len(numbers) > 0 {
			number = numbers[0] + 1
		}
		if err := os.Rename(draft, d.checkpoint(number)); err != nil {
			return err
		}
		if err := atomicfile.SyncDir(d.path); err != nil {
			return err
		}
		for _, old := range numbers {
			// An old checkpoint vanishes as atomically as it came. One that cannot be renamed just stays.
			if name := filepath.Join(d.path, newDraftName()); old < keep && os.Rename(d.checkpoint(old), name) == nil {
				doomed = append(doomed, name)
			}
		}
		return nil
	})
	for _, name := range doomed {
		_ = os.RemoveAll(name) // the next job tries again
	}
	return number, err
}
