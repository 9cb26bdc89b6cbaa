// Package gocode prints the Go of a generated file: each kernel's typed constructor, its IR, and the loops
// that run it on a CPU that has no C compiler.
package gocode

import (
	"fmt"
	"go/format"
	"go/types"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/celer/celer/internal/compiler/bounds"
	"github.com/celer/celer/internal/compiler/ir"
)

const (
	module      = "github.com/celer/celer"
	abiPath     = module + "/kernel/abi"
	gridPath    = module + "/grid"
	kernelPath  = module + "/kernel"
	runtimePath = module + "/runtime"
)

// loopImports are the packages that loops may use.
var loopImports = []string{abiPath, kernelPath, "math", "math/bits"}

// A Kernel is a kernel to print.
type Kernel struct {
	// Func is the function that it was compiled from.
	Func     *types.Func
	Analysis *bounds.Analysis
}

// Constructor returns the name of a kernel's constructor.
func Constructor(kernel string) string { return kernel + "Task" }

// Print returns a formatted file from its package clause on. Apart from the constructors, it declares no name
// that is in the package's scope, so that scope must not hold the declarations of the file that is replaced.
func Print(pkg *types.Package, kernels []Kernel) ([]byte, error) {
	f := newFile(pkg)
	for _, k := range kernels {
		f.names.take(Constructor(k.Func.Name()))
	}
	var body strings.Builder
	fmt.Fprintf(&body, "// This file builds only with a celer that knows its format.\nconst _ = %s.Version1\n", f.pkg(abiPath))
	for _, k := range kernels {
		body.WriteString(f.kernel(k))
	}
	body.WriteString(f.usedHelpers(identifiers(body.String())))
	used := identifiers(body.String())
	for _, name := range slices.Sorted(maps.Keys(f.predeclared)) {
		if pkg.Scope().Lookup(name) != nil {
			return nil, fmt.Errorf("package %s declares its own %s, which hides the one that its kernels' code needs; rename it", pkg.Name(), name)
		}
	}
	source, err := format.Source(fmt.Appendf(nil, "package %s\n\n%s\n%s", pkg.Name(), f.importDecl(used), &body))
	if err != nil {
		panic(fmt.Sprintf("gocode: %v in\n%s", err, &body))
	}
	return source, nil
}

// A file is what the kernels of one file share.
type file struct {
	target *types.Package
	// names holds what the package and the file declare.
	names   *names
	imports map[string]string // names by path
	helpers map[string]helper // by the name that was asked for
	// predeclared holds the names that must mean what they do in the universe.
	predeclared map[string]bool
}

func newFile(pkg *types.Package) *file {
	f := &file{target: pkg, names: newNames(nil), imports: map[string]string{}, helpers: map[string]helper{}, predeclared: map[string]bool{}}
	for _, name := range slices.Concat(pkg.Scope().Names(), types.Universe.Names()) {
		f.names.take(name)
	}
	// These are named before any variable is, so that none hides them.
	for _, known := range append([]string{gridPath, runtimePath, "sync/atomic", "unsafe"}, loopImports...) {
		f.importAs(known, path.Base(known))
	}
	return f
}

func (f *file) importAs(path, name string) string {
	if f.imports[path] == "" {
		f.imports[path] = f.names.fresh(name)
	}
	return f.imports[path]
}

// pkg returns the name of one of the packages that newFile knows.
func (f *file) pkg(path string) string { return f.imports[path] }

// universal returns a predeclared name for which there is no substitute.
func (f *file) universal(name string) string {
	f.predeclared[name] = true
	return name
}

func (f *file) importDecl(used map[string]bool) string {
	var standard, others string
	for _, imported := range slices.Sorted(maps.Keys(f.imports)) {
		name, line := f.imports[imported], strconv.Quote(imported)+"\n"
		if name != path.Base(imported) {
			line = name + " " + line
		}
		switch first, _, _ := strings.Cut(imported, "/"); {
		case !used[name+"."]:
		case strings.Contains(first, "."):
			others += line
		default:
			standard += line
		}
	}
	return "import (\n" + standard + "\n" + others + ")\n"
}

// goType spells a type of the program's.
func (f *file) goType(t types.Type) string {
	return types.TypeString(t, func(pkg *types.Package) string {
		if pkg.Path() == f.target.Path() {
			return ""
		}
		return f.importAs(pkg.Path(), pkg.Name())
	})
}

func (f *file) kernel(k Kernel) string {
	name := k.Func.Name()
	variable := f.names.fresh(ownPrefix + title(name))
	loops := f.names.fresh(variable + "Loops")
	return f.constructor(k, variable) + fmt.Sprintf(`
var _ %s = %s

var %s = %s.NewKernel(%s, %s)

// %[6]s runs %[2]s on a CPU that has no C compiler.
func %[6]s%s
`, f.goType(unnamed(k.Func.Signature())), name, variable, f.pkg(abiPath), quote(ir.Format(k.Analysis.Program().Kernel)), loops, f.loops(k.Analysis))
}

// unnamed returns a signature without the names of its parameters.
func unnamed(sig *types.Signature) *types.Signature {
	var params []*types.Var
	for param := range sig.Params().Variables() {
		params = append(params, types.NewParam(0, nil, "", param.Type()))
	}
	return types.NewSignatureType(nil, nil, nil, types.NewTuple(params...), nil, false)
}

func (f *file) constructor(k Kernel, variable string) string {
	kernel, goParams, runtime := k.Analysis.Program().Kernel, k.Func.Signature().Params(), f.pkg(runtimePath)
	scope := newNames(nil)
	scope.take(variable)
	scope.take(runtime)
	var formals, actuals []string
	lastType := ""
	for i, param := range kernel.Params {
		t := goParams.At(i + 1).Type()
		if param.Kind == ir.LocalParam {
			continue
		}
		name, typ := scope.fresh(identifier(param.Name, "arg")), ""
		if actuals = append(actuals, name); param.Kind == ir.ScalarParam {
			typ, actuals[len(actuals)-1] = f.goType(t), runtime+".Scalar("+name+")"
		} else {
			holder := "Buffer"
			if param.Kind == ir.ReductionParam {
				holder = "Reducer"
			} else if param.Declared {
				holder = "Accessor"
			}
			typ = fmt.Sprintf("*%s.%s[%s]", runtime, holder, f.goType(types.Unalias(t).(*types.Named).TypeArgs().At(0)))
		}
		if typ == lastType {
			formals[len(formals)-1] = strings.TrimSuffix(formals[len(formals)-1], " "+typ)
		}
		formals, lastType = append(formals, name+" "+typ), typ
	}
	items := scope.fresh("items")
	formals, actuals = slices.Insert(formals, 0, items+" "+f.pkg(gridPath)+".Box"), slices.Insert(actuals, 0, items)
	return fmt.Sprintf("\n// %s returns a task that runs %s for each of the items.\nfunc %[1]s(%[3]s) %s.Kernel {\nreturn %s.Task(%s)\n}\n",
		Constructor(k.Func.Name()), k.Func.Name(), strings.Join(formals, ", "), runtime, variable, strings.Join(actuals, ", "))
}

func title(name string) string {
	first, size := utf8.DecodeRuneInString(name)
	return string(unicode.ToUpper(first)) + name[size:]
}

// quote returns a string literal, which is raw if the text allows.
func quote(text string) string {
	if strconv.CanBackquote(strings.ReplaceAll(text, "\n", "")) {
		return "`" + text + "`"
	}
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strconv.Quote(line))
	}
	return strings.Join(lines, " +\n")
}
