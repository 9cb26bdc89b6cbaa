package difftest_test

import (
	"slices"
	"testing"

	"github.com/celer/celer/internal/compiler/difftest"
	"github.com/celer/celer/internal/compiler/difftest/kernels"
)

// everywhere runs cases on each target. In a quick run, OpenCL on the CPU gets the sample: it is the slowest to compile.
func everywhere(t *testing.T, cases, sample []difftest.Case) {
	t.Parallel()
	for _, target := range difftest.Targets(thorough) {
		t.Run(target.Name, func(t *testing.T) {
			t.Parallel()
			cases := cases
			if !thorough && target.Name == difftest.OpenCL().Name {
				cases = sample
			}
			difftest.Compare(t, target.Backend, cases, target.Layouts...)
		})
	}
}

func TestWrittenKernelsMeanWhatTheyDoInGo(t *testing.T) {
	cases := kernels.Written()
	everywhere(t, cases, cases)
}

func TestFaultsFailTheJobWithTheirLine(t *testing.T) {
	cases := kernels.Faults()
	everywhere(t, cases, cases)
}

func TestRandomKernelsMeanWhatTheyDoInGo(t *testing.T) {
	cases := difftest.Cases(t, kernels.Random, 1)
	everywhere(t, cases, []difftest.Case{cases[0], cases[len(cases)/2], cases[len(cases)-1]})
}

func TestInferredRegionsContainEveryAccess(t *testing.T) {
	t.Parallel()
	difftest.ContainAll(t, slices.Concat(kernels.Written(), kernels.Faults(), difftest.Cases(t, kernels.Random, 10)))
}
