package engine

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/cespare/xxhash/v2"
)

// buildID tells programs apart by their machine code or, if the executable cannot be read, by their modules
// and build settings.
func buildID() string {
	// Unlike its path, this is the running program even after the file has been replaced.
	id, err := identify("/proc/self/exe")
	if err != nil {
		path, _ := os.Executable() // identify refuses ""
		id, err = identify(path)
	}
	if info, ok := debug.ReadBuildInfo(); err != nil && ok {
		return fmt.Sprintf("%016x", xxhash.Sum64String(info.String()))
	}
	return id
}

// identify returns a hash of an executable. It reads all of the file only if the linker has not stored one.
func identify(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if id := contentID(file); id != "" {
		return id, nil
	}
	digest := xxhash.New()
	_, err = io.Copy(digest, file)
	return fmt.Sprintf("%016x", digest.Sum64()), err
}

// contentID returns the last of the four parts of an ELF file's Go build ID, or "". The go command makes it
// from the file's contents; an ID of another form was set by hand, and proves nothing.
func contentID(file io.ReaderAt) string {
	program, err := elf.NewFile(file)
	if err != nil {
		return ""
	}
	section := program.Section(".note.go.buildid")
	if section == nil {
		return ""
	}
	const noteHeader = 16 // two lengths, a type, and the name "Go"
	note, err := section.Data()
	if err != nil || len(note) < noteHeader {
		return ""
	}
	if parts := bytes.Split(bytes.TrimRight(note[noteHeader:], "\x00"), []byte("/")); len(parts) == 4 {
		return string(parts[3])
	}
	return ""
}
