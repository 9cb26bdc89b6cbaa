// Package scenario lowers programs that are written as JSON, and sums up their three graphs so that
// they can be compared with another runtime's. testdata/README.md gives the format.
package scenario

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 64 << 20

// A file is a scenario as it is written.
type file struct {
	Name     string          `json:"name"`
	About    string          `json:"about"`
	Nodes    *int            `json:"nodes"`
	Devices  *int            `json:"devices"`
	D2D      *bool           `json:"d2d"`
	Buffers  []bufferEntry   `json:"buffers"`
	Tasks    []taskEntry     `json:"tasks"`
	Expected json.RawMessage `json:"expected"` // ignored
}

type bufferEntry struct {
	Name            string `json:"name"`
	Extent          []int  `json:"extent"`
	ElemBytes       *int   `json:"elem_bytes"`
	HostInitialized bool   `json:"host_initialized"`
}

// A taskEntry is a repeat block, with the first two fields, or a task, with the others.
type taskEntry struct {
	Repeat *int        `json:"repeat"`
	Tasks  []taskEntry `json:"tasks"`

	Name          string          `json:"name"`
	Kind          string          `json:"kind"`
	Range         []int           `json:"range"`
	Offset        []int           `json:"offset"`
	Split         string          `json:"split"`
	Oversubscribe *int            `json:"oversubscribe"`
	Accesses      []accessEntry   `json:"accesses"`
	Reduction     *reductionEntry `json:"reduction"`
}

type accessEntry struct {
	Buffer string      `json:"buffer"`
	Mode   string      `json:"mode"`
	Mapper mapperEntry `json:"mapper"`
}

type mapperEntry struct {
	Kind   string `json:"kind"`
	Offset []int  `json:"offset"`
	Range  []int  `json:"range"`
	Dim    *int   `json:"dim"`
	Extent []int  `json:"extent"`
	Shape  string `json:"shape"`
	By     []int  `json:"by"`
}

type reductionEntry struct {
	Buffer         string `json:"buffer"`
	IncludeCurrent bool   `json:"include_current"`
}

// decode reads UTF-8, or UTF-16 with a byte-order mark. It refuses unknown fields, because a misspelt
// optional one would change the result unseen.
func decode(r io.Reader) (*file, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("the file is past the limit of %d MiB", maxFileBytes>>20)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	var f file
	if err := decoder.Decode(&f); err != nil {
		return nil, explain(err, text)
	}
	if rest := bytes.TrimSpace(text[decoder.InputOffset():]); len(rest) > 0 {
		return nil, fmt.Errorf("line %d: the scenario ends here, but the file goes on", lineAt(text, decoder.InputOffset()))
	}
	return &f, nil
}

func lineAt(text []byte, offset int64) int {
	return 1 + bytes.Count(text[:min(int(offset), len(text))], []byte("\n"))
}

// explain words the JSON decoder's errors in terms of the file.
func explain(err error, text []byte) error {
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: not JSON: %w", lineAt(text, e.Offset-1), err)
	}
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		wanted := map[reflect.Kind]string{
			reflect.Int: "a whole number", reflect.Bool: "true or false", reflect.String: "a string",
			reflect.Slice: "an array", reflect.Struct: "an object",
		}[e.Type.Kind()]
		if e.Field == "" {
			e.Field = "a scenario"
		}
		return fmt.Errorf("line %d: %s must be %s, not %s", lineAt(text, e.Offset), e.Field, wanted, e.Value)
	}
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("the file is empty")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the file ends in the middle of the scenario")
	}
	return errors.New(strings.TrimPrefix(err.Error(), "json: "))
}
