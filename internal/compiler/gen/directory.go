package gen

import (
	"errors"
	"go/ast"
	"go/build"
	"go/build/constraint"
	"go/parser"
	"go/scanner"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/celer/celer/internal/compiler/frontend"
)

// A role says which builds a file is a part of.
type role uint8

const (
	production   role = iota
	internalTest      // a _test.go file of the package itself
	externalTest      // one of package NAME_test
)

// A variant is a way to build a package. Each has a generated file of its own.
type variant struct {
	file string
	own  role   // of the files whose kernels go there
	sees []role // of the files that it is built from
}

var variants = []variant{
	{"celer_gen.go", production, []role{production}},
	{"celer_gen_test.go", internalTest, []role{production, internalTest}},
	{"celer_gen_external_test.go", externalTest, []role{externalTest}},
}

// A directory is a package's files, without the generated ones.
type directory struct {
	listing
	shown   string // dir, for messages
	fset    *token.FileSet
	sources []source
}

type source struct {
	syntax *ast.File
	errors scanner.ErrorList
	role   role
	// built says that it is a part of the package on this platform, and conditional that it is not everywhere.
	built, conditional bool
}

// read parses a package's files. It goes by the directory, since a damaged generated file, or tags, may keep
// the go command from listing them all.
func (g *generator) read(l listing) (*directory, error) {
	d := &directory{listing: l, shown: l.dir, fset: g.fset}
	if relative, err := filepath.Rel(g.Dir, l.dir); err == nil && filepath.IsLocal(relative) {
		d.shown = relative
	}
	entries, err := os.ReadDir(l.dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || !strings.HasSuffix(name, ".go") || name[0] == '.' || name[0] == '_' {
			continue
		}
		content, err := os.ReadFile(filepath.Join(l.dir, name))
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(variants, func(v variant) bool { return v.file == name }) || !isGenerated(content) {
			d.add(name, content)
		}
	}
	return d, nil
}

func (d *directory) add(name string, content []byte) {
	syntax, err := parser.ParseFile(d.fset, filepath.Join(d.shown, name), content, parser.ParseComments|parser.SkipObjectResolution)
	s := source{syntax: syntax}
	if s.errors, _ = errors.AsType[scanner.ErrorList](err); strings.HasSuffix(name, "_test.go") {
		if s.role = internalTest; strings.HasSuffix(syntax.Name.Name, "_test") {
			s.role = externalTest
		}
	}
	for _, group := range syntax.Comments {
		for _, comment := range group.List {
			if comment.Pos() < syntax.Package && constraint.IsGoBuild(comment.Text) {
				if s.conditional = true; slices.Equal(strings.Fields(comment.Text), []string{"//go:build", "ignore"}) {
					return
				}
			}
		}
	}
	// A file that cannot be matched has a syntax error, which is reported as such.
	matches := func(context build.Context) bool {
		match, err := context.MatchFile(d.dir, name)
		return match || err != nil
	}
	s.built, s.conditional = matches(build.Default), s.conditional || !matches(build.Context{})
	d.sources = append(d.sources, s)
}

// files returns those of the given roles that are built on this platform.
func (d *directory) files(roles []role) (files []*ast.File) {
	for _, s := range d.sources {
		if s.built && slices.Contains(roles, s.role) {
			files = append(files, s.syntax)
		}
	}
	return files
}

func (d *directory) syntaxErrors(r role) (refusals frontend.Refusals) {
	for _, s := range d.sources {
		if s.built && s.role == r && len(s.errors) > 0 {
			refusals = append(refusals, frontend.Refusal{Pos: s.errors[0].Pos, Message: s.errors[0].Msg})
		}
	}
	return refusals
}

// findKernels reports whether a variant's own files have anything to compile, or to refuse when compiling.
func (d *directory) findKernels(v variant) (found bool, err error) {
	refusals := d.syntaxErrors(v.own)
	for _, s := range d.sources {
		if s.role != v.own {
			continue
		}
		directives, misspelt := frontend.Directives(d.fset, s.syntax)
		if found = found || len(directives) > 0 || s.built && len(misspelt) > 0; !s.conditional {
			continue
		}
		for _, directive := range directives {
			refusals = append(refusals, frontend.Refusal{Pos: d.fset.Position(directive.Decl.Name.Pos()),
				Message: "a kernel cannot be in a file that only some builds have; move it to one with no //go:build line, and no system or architecture in its name"})
		}
	}
	return found, refusals.Err()
}

// reserve makes the names in a generated file known to the variants that come after it.
func (d *directory) reserve(v variant, content []byte) {
	if syntax, err := parser.ParseFile(d.fset, filepath.Join(d.shown, v.file), content, parser.SkipObjectResolution); err == nil {
		d.sources = append(d.sources, source{syntax: syntax, role: v.own})
	}
}

// names returns what is declared at the top level of any file that a variant's may be built with.
func (d *directory) names(v variant) (names []*ast.Ident) {
	for _, s := range d.sources {
		if (s.role == externalTest) != (v.own == externalTest) {
			continue
		}
		for _, decl := range s.syntax.Decls {
			switch decl := decl.(type) {
			case *ast.FuncDecl:
				if decl.Recv == nil {
					names = append(names, decl.Name)
				}
			case *ast.GenDecl:
				for _, spec := range decl.Specs {
					switch spec := spec.(type) {
					case *ast.TypeSpec:
						names = append(names, spec.Name)
					case *ast.ValueSpec:
						names = append(names, spec.Names...)
					}
				}
			}
		}
	}
	return names
}

func (d *directory) output(v variant) output {
	return output{filepath.Join(d.dir, v.file), filepath.Join(d.shown, v.file)}
}
