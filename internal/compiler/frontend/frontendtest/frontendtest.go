// Package frontendtest makes IR from Go source, for tests. It needs the go command.
package frontendtest

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"sync"

	"golang.org/x/tools/go/packages"

	"github.com/celer/celer/internal/compiler/frontend"
	"github.com/celer/celer/internal/compiler/ir"
)

// T is what this package needs of a testing.TB, a GinkgoT() or a rapid.T.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Kernel returns the first function of the source that is marked //celer:kernel, and fails the test if
// anything is refused. The file is called kernel.go. If it has no package clause, it is given one,
// with imports of kernel, math and math/bits, and keeps its line numbers.
func Kernel(t T, source string) *ir.Kernel {
	t.Helper()
	kernels, err := Compile(source)
	if err == nil && len(kernels) == 0 {
		err = errors.New("no function is marked //celer:kernel")
	}
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, source)
	}
	return kernels[0].IR
}

// Compile returns all kernels of a source like that of [Kernel], or the refusals.
func Compile(source string) ([]*frontend.Kernel, error) {
	imports, err := loadImports()
	if err != nil {
		return nil, err
	}
	fset := token.NewFileSet()
	if _, err := parser.ParseFile(fset, "", source, parser.PackageClauseOnly); err != nil {
		source = fmt.Sprintf("package p; import (%q; \"math\"; \"math/bits\")\n//line kernel.go:1:1\n%s", frontend.KernelPath, source)
	}
	file, err := parser.ParseFile(fset, "kernel.go", source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	noSources := func(string) (*frontend.Package, error) { return nil, nil }
	return frontend.Compile(frontend.Check(fset, "p", []*ast.File{file}, imports), noSources)
}

type importer map[string]*types.Package

func (i importer) Import(path string) (*types.Package, error) {
	if i[path] == nil {
		return nil, errors.New("frontendtest does not load it")
	}
	return i[path], nil
}

var loadImports = sync.OnceValues(func() (importer, error) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes},
		frontend.KernelPath, "math", "math/bits", "strconv", "unsafe", "github.com/celer/celer/grid")
	imports := importer{}
	for _, p := range loaded {
		if imports[p.PkgPath] = p.Types; len(p.Errors) > 0 {
			err = errors.Join(err, p.Errors[0])
		}
	}
	return imports, err
})
