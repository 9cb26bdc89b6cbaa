package npy

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// maxNesting limits how deeply a header's brackets may nest.
const maxNesting = 64

// A literal is a value in the subset of Python that headers are written in.
type literal struct {
	kind   literalKind
	text   string
	number int       // also 1 for True
	items  []literal // a dict's are key, value, key, value...
}

type literalKind int

const (
	pyString literalKind = iota + 1
	pyInt
	pyBool
	pyTuple
	pyList
	pyDict
)

type literalParser struct{ rest string }

func parseLiteral(text string) (literal, error) {
	p := literalParser{text}
	value, err := p.value(0)
	if p.skipSpace(); err == nil && p.rest != "" {
		err = p.unexpected()
	}
	return value, err
}

func (p *literalParser) skipSpace() { p.rest = strings.TrimLeft(p.rest, " \t\r\n") }

func (p *literalParser) take(token string) (taken bool) {
	p.skipSpace()
	p.rest, taken = strings.CutPrefix(p.rest, token)
	return taken
}

func (p *literalParser) unexpected() error {
	if p.rest == "" {
		return errors.New("it ends too soon")
	}
	return fmt.Errorf("unexpected %.16q", p.rest)
}

func (p *literalParser) value(depth int) (literal, error) {
	switch {
	case depth > maxNesting:
		return literal{}, fmt.Errorf("it nests more than %d deep", maxNesting)
	case p.take("("):
		return p.sequence(pyTuple, ")", depth)
	case p.take("["):
		return p.sequence(pyList, "]", depth)
	case p.take("{"):
		return p.sequence(pyDict, "}", depth)
	case p.take("'") || p.take("u'"):
		return p.quoted('\'')
	case p.take(`"`) || p.take(`u"`):
		return p.quoted('"')
	case p.take("True"):
		return literal{kind: pyBool, number: 1}, nil
	case p.take("False"):
		return literal{kind: pyBool}, nil
	}
	after := strings.TrimLeft(p.rest, "0123456789")
	number, err := strconv.Atoi(p.rest[:len(p.rest)-len(after)])
	if errors.Is(err, strconv.ErrRange) {
		return literal{}, errors.New("a number in it is too large")
	} else if err != nil {
		return literal{}, p.unexpected()
	}
	p.rest = strings.TrimPrefix(after, "L") // Python 2 marks long integers
	return literal{kind: pyInt, number: number}, nil
}

func (p *literalParser) sequence(kind literalKind, closer string, depth int) (literal, error) {
	seq := literal{kind: kind}
	for !p.take(closer) {
		item, err := p.value(depth + 1)
		if err != nil {
			return literal{}, err
		}
		seq.items = append(seq.items, item)
		separator := ","
		if kind == pyDict && len(seq.items)%2 == 1 {
			separator = ":"
		}
		if !p.take(separator) && !strings.HasPrefix(p.rest, closer) {
			return literal{}, p.unexpected()
		}
	}
	if kind == pyDict && len(seq.items)%2 == 1 {
		return literal{}, errors.New("a key has no value")
	}
	return seq, nil
}

func (p *literalParser) quoted(quote byte) (literal, error) {
	var text strings.Builder
	for p.rest != "" && p.rest[0] != quote {
		r, _, tail, err := strconv.UnquoteChar(p.rest, quote)
		if err != nil {
			break
		}
		text.WriteRune(r)
		p.rest = tail
	}
	if !p.take(string(quote)) {
		return literal{}, p.unexpected()
	}
	return literal{kind: pyString, text: text.String()}, nil
}

// lengths returns the numbers of a tuple of integers.
func (l literal) lengths() ([]int, bool) {
	lens := make([]int, len(l.items))
	for i, item := range l.items {
		if item.kind != pyInt {
			return nil, false
		}
		lens[i] = item.number
	}
	return lens, l.kind == pyTuple
}

func formatTuple(lens []int) string {
	items := make([]string, len(lens))
	for i, n := range lens {
		items[i] = strconv.Itoa(n)
	}
	if len(lens) == 1 {
		return "(" + items[0] + ",)"
	}
	return "(" + strings.Join(items, ", ") + ")"
}
