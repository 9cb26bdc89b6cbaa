package gocode

import (
	"go/scanner"
	"go/token"
	"maps"
	"strconv"
	"strings"
	"unicode"
)

// ownPrefix starts the names that a file declares for itself, and no name of a variable.
const ownPrefix = "celer"

// names is a set of names that are taken.
type names struct {
	taken map[string]bool
	// tried holds the last suffix that each name was given, so that many of one name take linear time.
	tried map[string]int
}

// newNames returns a set that starts as a copy of another, which may be nil.
func newNames(outer *names) *names {
	if outer == nil {
		return &names{map[string]bool{}, map[string]int{}}
	}
	return &names{maps.Clone(outer.taken), maps.Clone(outer.tried)}
}

func (n *names) take(name string) { n.taken[name] = true }

// fresh takes a name, with a number after it if need be.
func (n *names) fresh(base string) string {
	name, separator := base, ""
	if last := base[len(base)-1]; '0' <= last && last <= '9' {
		separator = "_"
	}
	for n.taken[name] || token.IsKeyword(name) {
		n.tried[base] = max(n.tried[base], 1) + 1
		name = base + separator + strconv.Itoa(n.tried[base])
	}
	n.take(name)
	return name
}

// identifier returns what a name has of an identifier, or else the fallback.
func identifier(name, fallback string) string {
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' {
			return r
		}
		return -1
	}, name)
	if name = strings.TrimLeftFunc(name, unicode.IsDigit); name == "" || name == "_" || strings.HasPrefix(name, ownPrefix) {
		return fallback
	}
	return name
}

// identifiers returns those of some code, apart from the ones that follow a dot. One that a dot follows is
// there a second time, with the dot.
func identifiers(code string) map[string]bool {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(code)), []byte(code), nil, 0)
	found, previous, name := map[string]bool{}, token.ILLEGAL, ""
	for {
		_, kind, text := s.Scan()
		switch {
		case kind == token.EOF:
			return found
		case kind == token.IDENT && previous != token.PERIOD:
			found[text] = true
		case kind == token.PERIOD && name != "":
			found[name+"."] = true
		}
		if name = ""; kind == token.IDENT && previous != token.PERIOD {
			name = text
		}
		previous = kind
	}
}
