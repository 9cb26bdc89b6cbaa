// Package csource turns a launch into a whole program in a dialect of C, lays out its arguments, and plans
// the grids of threads that run it. The kernel is compiled from Go, or explicit: source that is written with
// the CELER_ macros. The package knows no driver.
package csource

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Source is a user's text, with the names that it gives to the kernel's arguments.
type Source struct {
	text    string
	names   []string // "_" for an argument that the kernel ignores
	calls   []call   // the forms of variadic macros that it uses
	indexed bool     // it reduces at an index, which may stray
}

const (
	literals = `"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`
	comments = `/\*.*?\*/|//(?:\\\r?\n|[^\r\n])*`
)

var (
	notCode    = regexp.MustCompile(`(?s)` + comments + `|` + literals + `|\\\r?\n`)
	notASCII   = regexp.MustCompile(`(?s)` + comments + `|` + literals + `|[^\x00-\x7f]+`)
	header     = regexp.MustCompile(`\bCELER_KERNEL\s*\(([^()]*)\)`)
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// Parse finds the one CELER_KERNEL in a text.
func Parse(text string) (*Source, error) {
	if strings.ContainsRune(text, 0) {
		return nil, errors.New("the source holds a NUL byte; if it comes from a file, save that as UTF-8")
	}
	s := &Source{text: spellInASCII(text)}
	code := notCode.ReplaceAllStringFunc(s.text, func(match string) string { return strings.Repeat(" ", len(match)) })
	headers := header.FindAllStringSubmatch(code, -1)
	if len(headers) != 1 {
		return nil, fmt.Errorf("the source must hold exactly one CELER_KERNEL(names) { ... }, and has %d", len(headers))
	}
	s.indexed = strings.Contains(code, "CELER_REDUCE_AT")
	s.text, s.calls = fixArity(s.text, code)
	if list := strings.TrimSpace(headers[0][1]); list != "" {
		for name := range strings.SplitSeq(list, ",") {
			name = strings.TrimSpace(name)
			if !identifier.MatchString(name) {
				return nil, fmt.Errorf("CELER_KERNEL takes plain names without types, and %.40q is not one", name)
			}
			if name != "_" && slices.Contains(s.names, name) {
				return nil, fmt.Errorf("CELER_KERNEL has the name %s twice", name)
			}
			s.names = append(s.names, name)
		}
	}
	return s, nil
}

// spellInASCII respells the letters of identifiers as [fieldName] does, since not every compiler takes
// others. It makes plain spaces of exotic ones and of byte-order marks.
func spellInASCII(text string) string {
	return notASCII.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] < utf8.RuneSelf {
			return match
		}
		return escape(match)
	})
}

func escape(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r < utf8.RuneSelf:
			out.WriteRune(r)
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			fmt.Fprintf(&out, "_u%04x", r)
		case unicode.IsSpace(r) || r == '\ufeff':
			out.WriteByte(' ')
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
