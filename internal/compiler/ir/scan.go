package ir

import (
	"fmt"
	"strconv"
	"strings"
)

// A scanner cuts the text into tokens: quoted strings, single punctuation marks, and runs of anything else.
// White space only separates them.
type scanner struct {
	rest  string
	line  int
	token string // the next one, or "" at the end
}

// invalid is the panic with which parsing and verifying give up.
type invalid struct{ error }

// catch turns such a panic into an error.
func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case invalid:
		*err = r.error
	default:
		panic(r)
	}
}

func (s *scanner) fail(format string, args ...any) {
	panic(invalid{fmt.Errorf("line %d: %s", s.line, fmt.Sprintf(format, args...))})
}

func (s *scanner) unexpected(want string) {
	if s.token == "" {
		s.fail("the text ends where %s belongs", want)
	}
	s.fail("found %.40q where %s belongs", s.token, want)
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isSpace(c byte) bool  { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

func isPunctuation(c byte) bool {
	return c == '(' || c == ')' || c == ',' || c == '[' || c == ']' || c == '{' || c == '}' || c == '='
}

// next returns the token and moves on.
func (s *scanner) next() string {
	for ; s.rest != "" && isSpace(s.rest[0]); s.rest = s.rest[1:] {
		if s.rest[0] == '\n' {
			s.line++
		}
	}
	n := min(1, len(s.rest))
	switch {
	case n == 0 || isPunctuation(s.rest[0]):
	case s.rest[0] == '"':
		quoted, err := strconv.QuotedPrefix(s.rest)
		if err != nil {
			s.fail("a string is malformed")
		}
		n = len(quoted)
	default:
		for n < len(s.rest) && !isSpace(s.rest[n]) && !isPunctuation(s.rest[n]) {
			n++
		}
	}
	token := s.token
	s.token, s.rest = s.rest[:n], s.rest[n:]
	return token
}

func (s *scanner) accept(token string) bool {
	if s.token != token {
		return false
	}
	s.next()
	return true
}

func (s *scanner) expect(token string) {
	if !s.accept(token) {
		s.unexpected(strconv.Quote(token))
	}
}

// read takes a token that convert accepts.
func read[T any](s *scanner, what string, convert func(string) (T, error)) T {
	value, err := convert(s.token)
	if err != nil {
		s.unexpected(what)
	}
	s.next()
	return value
}

func (s *scanner) number() int { return read(s, "a number", strconv.Atoi) }

func (s *scanner) atString() bool { return strings.HasPrefix(s.token, `"`) }

func (s *scanner) string() string {
	if !s.atString() {
		s.unexpected("a string")
	}
	return read(s, "a string", strconv.Unquote)
}

func (s *scanner) at(mark byte) bool { return !s.atString() && strings.IndexByte(s.token, mark) >= 0 }

// reference reads a marked number, which must be at least from and less than to.
func (s *scanner) reference(mark byte, from, to int) int {
	id, err := strconv.Atoi(s.token[strings.IndexByte(s.token, mark)+1:])
	if !s.at(mark) || err != nil {
		s.unexpected(string(mark) + " with a number")
	}
	if id < from || id >= to {
		s.fail("%.40q is unknown or out of order", s.token)
	}
	s.next()
	return id
}
