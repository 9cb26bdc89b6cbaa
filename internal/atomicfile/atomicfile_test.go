package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func content(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

// expectOnly checks that path holds text and has no file beside it.
func expectOnly(t *testing.T, path, text string) {
	t.Helper()
	got, err := os.ReadFile(path)
	check(t, err)
	entries, err := os.ReadDir(filepath.Dir(path))
	check(t, err)
	if string(got) != text || len(entries) != 1 {
		t.Errorf("got %.20q among %v, want %q alone", got, entries, text)
	}
}

func TestAFailedWriteLeavesTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), strings.Repeat("é", 127))
	check(t, Write(path, content("old")))
	err := Write(path, func(w io.Writer) error {
		check(t, content(strings.Repeat("new", 1<<16))(w))
		return syscall.ENOSPC
	})
	if !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v", err)
	}
	expectOnly(t, path, "old")
}

func TestPermissionsAreKeptAndNeverWider(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, nil, 0o600))
	check(t, os.Chmod(path, 0o660))
	f, err := Create(path)
	check(t, err)
	temp, err := os.Stat(f.Name())
	check(t, err)
	check(t, f.Commit())
	final, err := os.Stat(path)
	check(t, err)
	if temp.Mode()&^0o660 != 0 || final.Mode() != 0o660 {
		t.Errorf("got %v and then %v", temp.Mode(), final.Mode())
	}
}

func TestLinksAreFollowedAsOpenFollowsThem(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.MkdirAll("store/deep", 0o755))
	check(t, os.Mkdir("store/data", 0o755))
	check(t, os.Symlink("store/deep", "door"))
	check(t, os.Symlink("door/../data/file", "link"))
	for _, text := range []string{"through a dangling link", "over the target"} {
		check(t, Write("link", content(text)))
		expectOnly(t, "store/data/file", text)
	}
}

func TestWhatIsNotAFileIsNotReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.Mkdir("dir", 0o755))
	check(t, syscall.Mkfifo("pipe", 0o600))
	check(t, os.Symlink("loop", "loop"))
	for path, cause := range map[string]string{
		"dir": "is a directory", "pipe": "not a regular file", "loop": "too many levels", "": "empty",
		"missing/file": "no such file", "missing/": "no such file", "pipe/file": "not a directory",
	} {
		err := Write(path, content("text"))
		if err == nil || !strings.HasPrefix(err.Error(), "cannot write "+path+": ") || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %q", path, err, cause)
		}
	}
}
