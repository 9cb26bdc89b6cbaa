// Package checkpoint keeps a job's checkpoints in a directory that all of its nodes share. docs/checkpoints.md
// gives the format.
package checkpoint

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/celer/celer/grid"
)

const (
	format       = 1
	manifestName = "manifest.json"
	// MaxState is the most bytes of JSON that a program's state may have.
	MaxState = 16 << 20
	// maxManifest leaves room for the largest state and the checksums of 50 TiB.
	maxManifest = 64 << 20
	blockSize   = 16 << 20
	maxName     = 100
)

// An envelope is the same in every format, so that damage can be told from a format to come.
type envelope struct {
	CRC32C   uint32          `json:"crc32c"`
	Manifest json.RawMessage `json:"manifest"`
}

// A Manifest describes one checkpoint.
type Manifest struct {
	Format    int             `json:"format"`
	Program   string          `json:"program"`
	State     json.RawMessage `json:"state"`
	BlockSize int64           `json:"block_size"`
	Files     []File          `json:"buffers"`
}

// A File holds one buffer, as Name.npy.
type File struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Shape []int  `json:"shape"`
	Size  int64  `json:"size"`
	// CRC32C has a checksum for each block of the file.
	CRC32C []uint32 `json:"crc32c"`
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum ignores the white space between tokens, which an editor may have changed.
func checksum(manifest []byte) (uint32, error) {
	var compact bytes.Buffer
	err := json.Compact(&compact, manifest)
	return crc32.Checksum(compact.Bytes(), castagnoli), err
}

func (m *Manifest) encode() ([]byte, error) {
	body, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	sum, err := checksum(body)
	if err != nil {
		return nil, err
	}
	text := fmt.Appendf(nil, "{\"crc32c\": %d, \"manifest\":\n%s\n}\n", sum, body)
	if len(text) > maxManifest {
		return nil, errTooLarge
	}
	return text, nil
}

var (
	errTooLarge = fmt.Errorf("the manifest is past the limit of %d MiB", maxManifest>>20)
	errNewer    = errors.New("it needs a newer celer")
)

func readManifest(path string) ([]byte, error) {
	// Opening anything but a regular file may block.
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", manifestName)
	} else if info.Size() > maxManifest {
		return nil, errTooLarge
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxManifest+1))
}

func parseManifest(text []byte) (*Manifest, error) {
	if len(text) > maxManifest {
		return nil, errTooLarge
	}
	var outer envelope
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &outer); err != nil {
		return nil, fmt.Errorf("%s is not valid JSON in UTF-8: %w", manifestName, err)
	}
	if sum, err := checksum(outer.Manifest); err != nil || sum != outer.CRC32C {
		return nil, fmt.Errorf("%s does not match its checksum", manifestName)
	}
	var version struct{ Format int }
	if err := json.Unmarshal(outer.Manifest, &version); err == nil && version.Format > format {
		return nil, fmt.Errorf("it has format %d, and this program reads up to %d: %w", version.Format, format, errNewer)
	}
	var m Manifest
	if err := json.Unmarshal(outer.Manifest, &m); err != nil {
		return nil, fmt.Errorf("%s: %w", manifestName, err)
	}
	if err := m.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", manifestName, err)
	}
	return &m, nil
}

func (m *Manifest) check() error {
	if m.Format != format || m.BlockSize <= 0 || len(m.State) == 0 {
		return errors.New("it lacks a format, a block size or a state")
	}
	names := make([]string, len(m.Files))
	for i, f := range m.Files {
		if names[i] = f.Name; f.Size <= 0 || int64(len(f.CRC32C)) != blocks(f.Size, m.BlockSize) {
			return fmt.Errorf("the checksums of %.100q do not cover its size", f.Name)
		}
	}
	return CheckNames(names)
}

func blocks(size, blockSize int64) int64 { return (size-1)/blockSize + 1 }

// CheckNames refuses buffer names that would not make distinct, plain file names on every system.
func CheckNames(names []string) error {
	seen := map[string]string{}
	for _, name := range names {
		odd := func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
		}
		if name == "" || len(name) > maxName || name[0] == '.' || strings.ContainsFunc(name, odd) {
			return fmt.Errorf("%.100q cannot name a buffer's file: use up to %d bytes of letters, digits, '_', '-' and '.', and no '.' at the start", name, maxName)
		}
		if other, ok := seen[strings.ToLower(name)]; ok {
			return fmt.Errorf("the buffer names %q and %q differ at most in case", other, name)
		}
		seen[strings.ToLower(name)] = name
	}
	return nil
}

// An Array is what the program says of one of its buffers.
type Array struct {
	Name  string
	Elem  reflect.Type
	Shape grid.Shape
}

func (a Array) file() File {
	f := File{Name: a.Name, Type: typeName(a.Elem), Shape: []int{}}
	for axis := range a.Shape.Dims() {
		f.Shape = append(f.Shape, a.Shape.Len(axis))
	}
	return f
}

// typeName spells a type without the names that the program gave to it and its parts, apart from fields.
func typeName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Int:
		return "int64"
	case reflect.Uint, reflect.Uintptr:
		return "uint64"
	case reflect.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), typeName(t.Elem()))
	case reflect.Struct:
		var fields []string
		for field := range t.Fields() {
			fields = append(fields, field.Name+" "+typeName(field.Type))
		}
		return "struct{" + strings.Join(fields, "; ") + "}"
	default:
		return t.Kind().String()
	}
}

// fits returns why the checkpoint is not one of this program with these buffers.
func (m *Manifest) fits(program string, arrays []Array) error {
	if m.Program != program {
		return fmt.Errorf("it belongs to the program %.200q, not to %.200q", m.Program, program)
	}
	for _, a := range arrays {
		i := slices.IndexFunc(m.Files, func(f File) bool { return f.Name == a.Name })
		if i < 0 {
			return fmt.Errorf("it has no buffer %q", a.Name)
		}
		if has, wants := m.Files[i], a.file(); has.Type != wants.Type || !slices.Equal(has.Shape, wants.Shape) {
			return fmt.Errorf("its buffer %q is %v of %.200s, but the program's is %v of %s", a.Name, grid.Size(has.Shape...), has.Type, a.Shape, wants.Type)
		}
	}
	for _, f := range m.Files {
		if !slices.ContainsFunc(arrays, func(a Array) bool { return a.Name == f.Name }) {
			return fmt.Errorf("it has a buffer %q, which the program does not restore", f.Name)
		}
	}
	return nil
}
