// Package atomicfile writes files that appear whole or not at all.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	maxLinks = 40  // as many as Linux follows
	maxStem  = 100 // keeps a temporary name within every file system's limit
)

// A File is a temporary file that can take the place of its destination, which it lies beside.
type File struct {
	temp     *os.File
	path     string      // the destination as the user gave it
	target   string      // the same, absolute and with links followed
	previous fs.FileInfo // nil if the destination is new
	ended    bool
}

// Write replaces the file at path with what fill writes. After an error the old file is untouched.
func Write(path string, fill func(io.Writer) error) error {
	f, err := Create(path)
	if err != nil {
		return err
	}
	defer f.Discard()
	w := bufio.NewWriterSize(f, 64<<10)
	if err := fill(w); err != nil {
		return err
	}
	if err := w.Flush(); err != nil {
		return err
	}
	return f.Commit()
}

// Create starts a replacement for path, which must be a writable regular file or not exist. If path
// is a symbolic link, the link stays and its target is replaced.
func Create(path string) (*File, error) {
	f := &File{path: path}
	if err := f.create(); err != nil {
		return nil, f.failure(err)
	}
	return f, nil
}

func (f *File) create() (err error) {
	if f.previous, err = replaceable(f.path); err != nil {
		return err
	}
	if f.target, err = resolve(f.path); err != nil {
		return err
	}
	perm := fs.FileMode(0o666)
	if f.previous != nil {
		perm = 0o600 // never more visible than the old file, whose permissions Commit applies
	}
	dir, stem := filepath.Split(f.target)
	stem = strings.ToValidUTF8(stem[:min(len(stem), maxStem)], "")
	f.temp, err = os.OpenFile(dir+"."+stem+"."+rand.Text()[:12]+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	return err
}

// replaceable returns the file that is at path now, if any, or why it must not be replaced.
func replaceable(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case path == "":
		return nil, errors.New("the file name is empty")
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, syscall.EISDIR
	case !info.Mode().IsRegular():
		return nil, errors.New("not a regular file")
	}
	return info, unix.Access(path, unix.W_OK)
}

// resolve returns the absolute name of the file that opening path would create or reach. Names are
// joined without cleaning, since ".." after a link is not the link's own directory.
func resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		cwd, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = cwd + "/" + path
	}
	for range maxLinks {
		dir, name := filepath.Split(path)
		realDir, err := filepath.EvalSymlinks(dir)
		if errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("directory %s: %w", dir, syscall.ENOENT)
		} else if err != nil {
			return "", err
		}
		path = filepath.Join(realDir, name)
		link, err := os.Readlink(path)
		if err != nil {
			return path, nil // not a link, or not there yet
		}
		if path = link; !filepath.IsAbs(link) {
			path = realDir + "/" + link
		}
	}
	return "", syscall.ELOOP
}

// Name returns the absolute name of the temporary file, which other processes may open and write.
func (f *File) Name() string { return f.temp.Name() }

// Write appends to the file.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.temp.Write(p)
	return n, f.failure(err)
}

// Truncate sets the file's size.
func (f *File) Truncate(size int64) error { return f.failure(f.temp.Truncate(size)) }

// Commit makes the file durable and puts it in its destination's place, with the permissions of the
// file that was there. If it cannot, it discards the file.
func (f *File) Commit() error {
	defer f.Discard()
	return f.failure(f.commit())
}

func (f *File) commit() error {
	if f.previous != nil {
		// Both are refused by file systems without owners or modes, and the first to ordinary users.
		if owner, ok := f.previous.Sys().(*syscall.Stat_t); ok {
			_ = f.temp.Chown(int(owner.Uid), int(owner.Gid))
		}
		_ = f.temp.Chmod(f.previous.Mode().Perm())
	}
	if err := f.temp.Sync(); err != nil {
		return err
	}
	if err := f.temp.Close(); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), f.target); err != nil {
		return err
	}
	f.ended = true
	return SyncDir(filepath.Dir(f.target))
}

// SyncDir makes a rename durable, where the directory may be read and its file system can do so.
func SyncDir(name string) error {
	dir, err := os.Open(name)
	if err == nil {
		err = errors.Join(dir.Sync(), dir.Close())
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

// Discard removes the temporary file. After Commit or Discard it does nothing.
func (f *File) Discard() {
	if !f.ended {
		f.ended = true
		_ = f.temp.Close()
		_ = os.Remove(f.Name())
	}
}

// failure words err in terms of the destination: the temporary name means nothing to the user.
func (f *File) failure(err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", f.path, err)
}
