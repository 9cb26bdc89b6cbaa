package gen

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/tools/go/packages"

	"github.com/celer/celer/internal/compiler/frontend"
)

// A generator is the state of one run.
type generator struct {
	Options
	fset    *token.FileSet
	sources map[string]*frontend.Package // by import path
}

func newGenerator(o Options) (g *generator, err error) {
	o.Dir, err = filepath.Abs(o.Dir)
	return &generator{o, token.NewFileSet(), map[string]*frontend.Package{}}, err
}

// A listing is a package as the go command found it.
type listing struct{ path, dir string }

func (g *generator) query(mode packages.LoadMode, patterns ...string) ([]*packages.Package, error) {
	if _, err := exec.LookPath("go"); err != nil {
		return nil, errors.New("there is no go command on the PATH, and kernels are compiled with its help; install Go")
	}
	found, err := packages.Load(&packages.Config{Mode: packages.NeedName | mode, Dir: g.Dir}, patterns...)
	if err != nil {
		// The library puts the exit status before the go command's own words.
		text := err.Error()
		if _, words, ok := strings.Cut(text, "stderr: "); ok {
			text = words
		}
		return nil, errors.New(strings.TrimSpace(text))
	}
	return found, nil
}

// list finds packages. It overlooks the errors in their files, of which the generated one may be the cause.
func (g *generator) list(patterns []string) (listed []listing, err error) {
	found, err := g.query(packages.NeedFiles, patterns...)
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("there is no Go package at %q; run celer gen within a module", strings.Join(patterns, " "))
	}
	for _, p := range found {
		if sources, _ := fs.Glob(os.DirFS(p.Dir), "*.go"); len(sources) > 0 {
			listed = append(listed, listing{p.PkgPath, p.Dir})
		} else if len(p.Errors) > 0 {
			err = errors.Join(err, errors.New(p.Errors[0].Msg))
		}
	}
	slices.SortFunc(listed, func(a, b listing) int { return strings.Compare(a.dir, b.dir) })
	return listed, err
}

// listProgram finds the packages of a program that belong to its own module and import package kernel.
func (g *generator) listProgram(pattern string) (listed []listing) {
	roots, _ := g.query(packages.NeedFiles|packages.NeedImports|packages.NeedDeps|packages.NeedModule, pattern) // the build says why
	for p := range packages.Postorder(roots) {
		if p.PkgPath == frontend.KernelPath && isOtherVersion(p.Module) {
			return nil
		}
		if p.Imports[frontend.KernelPath] != nil && p.Dir != "" && (slices.Contains(roots, p) || p.Module != nil && p.Module.Main) {
			listed = append(listed, listing{p.PkgPath, p.Dir})
		}
	}
	return listed
}

// isOtherVersion reports whether celer's module is a release other than the one that is running.
func isOtherVersion(celer *packages.Module) bool {
	if celer == nil || celer.Main || celer.Replace != nil {
		return false
	}
	info, ok := debug.ReadBuildInfo()
	return !ok || info.Main.Path != path.Dir(frontend.KernelPath) || info.Main.Version != celer.Version
}

func importsOf(files []*ast.File) (paths []string) {
	for _, file := range files {
		for _, spec := range file.Imports {
			// Anything but a plain path would be a pattern or a flag to the go command.
			if path, _ := strconv.Unquote(spec.Path.Value); path != "C" && module.CheckImportPath(path) == nil {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// An importer holds packages by import path. The types of different importers must not be mixed.
type importer map[string]*packages.Package

// load returns the types of packages. One that does not compile, say for want of its own generated file, is
// read from source as far as it goes.
func (g *generator) load(paths []string) (importer, error) {
	loaded := importer{}
	if len(paths) == 0 {
		return loaded, nil
	}
	slices.Sort(paths)
	found, err := g.query(packages.NeedImports|packages.NeedTypes, slices.Compact(paths)...)
	for _, p := range found {
		loaded[p.PkgPath] = p
	}
	return loaded, err
}

func (i importer) Import(path string) (*types.Package, error) {
	switch p := i[path]; {
	case p != nil && p.Name != "" && p.Types != nil:
		return p.Types, nil
	case p != nil && len(p.Errors) > 0:
		return nil, errors.New(strings.Join(strings.Fields(p.Errors[0].Msg), " "))
	}
	return nil, errors.New("the go command does not know it")
}

func (i importer) with(p *types.Package) importer {
	more := maps.Clone(i)
	more[p.Path()] = &packages.Package{Name: p.Name(), Types: p}
	return more
}

// source is the generator's [frontend.Sources].
func (g *generator) source(path string) (*frontend.Package, error) {
	if known, ok := g.sources[path]; ok {
		return known, nil
	}
	found, err := g.query(packages.NeedFiles|packages.NeedModule, path)
	if err != nil || len(found) != 1 || found[0].Module == nil {
		return nil, err
	}
	d, err := g.read(listing{path, found[0].Dir})
	if err != nil {
		return nil, err
	}
	if err := d.syntaxErrors(production).Err(); err != nil {
		return nil, err
	}
	files := d.files([]role{production})
	importer, err := g.load(importsOf(files))
	if err != nil {
		return nil, err
	}
	g.sources[path] = frontend.Check(g.fset, path, files, importer)
	return g.sources[path], nil
}
