package gocode_test

import (
	"encoding/json"
	"go/format"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/celer/celer/internal/compiler/bounds"
	"github.com/celer/celer/internal/compiler/frontend"
	"github.com/celer/celer/internal/compiler/frontend/frontendtest"
	"github.com/celer/celer/internal/compiler/gocode"
)

func compile(g *WithT, source string) []*frontend.Kernel {
	kernels, err := frontendtest.Compile(source)
	g.Expect(err).To(Succeed())
	return kernels
}

func compileDir(g *WithT, dir string) []*frontend.Kernel {
	source, err := os.ReadFile(filepath.Join("testdata", dir, "kernels.go"))
	g.Expect(err).To(Succeed())
	return compile(g, string(source))
}

func printFile(g *WithT, kernels []*frontend.Kernel) ([]byte, error) {
	var analysed []gocode.Kernel
	for _, k := range kernels {
		analysis, err := bounds.Analyze(k.IR)
		g.Expect(err).To(Succeed())
		analysed = append(analysed, gocode.Kernel{Func: k.Func, Analysis: analysis})
	}
	return gocode.Print(kernels[0].Func.Pkg(), analysed)
}

// goWith adds the kernels' file to a package in testdata, and returns a function that runs the go command there.
func goWith(t *testing.T, dir string, kernels []*frontend.Kernel) func(command string, args ...string) {
	g := NewWithT(t)
	code, err := printFile(g, kernels)
	g.Expect(err).To(Succeed())
	g.Expect(format.Source(code)).To(Equal(code))
	dir, err = filepath.Abs(filepath.Join("testdata", dir))
	g.Expect(err).To(Succeed())
	file, overlay := filepath.Join(t.TempDir(), "celer_gen.go"), filepath.Join(t.TempDir(), "overlay.json")
	replacement, err := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join(dir, "celer_gen.go"): file}})
	g.Expect(err).To(Succeed())
	g.Expect(os.WriteFile(file, code, 0o666)).To(Succeed())
	g.Expect(os.WriteFile(overlay, replacement, 0o666)).To(Succeed())
	return func(command string, args ...string) {
		t.Helper()
		cmd := exec.Command("go", append([]string{command, "-overlay", overlay}, args...)...)
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		g.Expect(err).To(Succeed(), "%s", output)
	}
}

func TestAwkwardNamesAndControlFlowPassVetAndKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	run := goWith(t, "awkward", compileDir(NewWithT(t), "awkward"))
	run("vet", ".")
	run("run", "-ldflags=-s", ".")
}

func TestAPackageThatHidesAPredeclaredTypeIsRefused(t *testing.T) {
	g := NewWithT(t)
	_, err := printFile(g, compile(g, `
type int8 = int64

//celer:kernel
func narrow(at kernel.Item1, out kernel.View1[rune]) { out.Set(at.X, 1) }

var int32 int8`))
	g.Expect(err).To(MatchError("package p declares its own int32, which hides the one that its kernels' code needs; rename it"))
}

func TestRowsAreLookedUpOncePerLoop(t *testing.T) {
	g := NewWithT(t)
	code, err := printFile(g, compile(g, `
//celer:kernel
func blur(at kernel.Item1, out, in kernel.View1[float32]) {
	out.Set(at.X, in.At(max(at.X-1, 0))+in.At(at.X))
}

//celer:kernel
func rowSums(at kernel.Item1, out kernel.View1[float32], in kernel.View2[float32]) {
	_, w := in.Size()
	var sum float32
	for x := range w {
		sum += in.At(at.X, x)
	}
	out.Set(at.X, sum)
}`))
	g.Expect(err).To(Succeed())
	for _, row := range []string{"in.Row(0, 0, innerFirstX-1, n)", "out.Row(0, 0, innerFirstX, n)", "in.Row(0, itemX, xFirst, n)"} {
		g.Expect(string(code)).To(ContainSubstring(row))
	}
}
