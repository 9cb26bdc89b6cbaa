package difftest_test

import (
	"slices"
	"testing"

	"github.com/celer/celer/internal/compiler/difftest"
	"github.com/celer/celer/internal/compiler/difftest/kernels"
)

func everywhere(t *testing.T, cases []difftest.Case) {
	t.Parallel()
	for _, target := range difftest.Targets(thorough) {
		t.Run(target.Name, func(t *testing.T) {
			t.Parallel()
			difftest.Compare(t, target.Backend, cases, target.Layouts...)
		})
	}
}

func TestWrittenKernelsMeanWhatTheyDoInGo(t *testing.T) { everywhere(t, kernels.Written()) }

func TestFaultsFailTheJobWithTheirLine(t *testing.T) { everywhere(t, kernels.Faults()) }

func TestRandomKernelsMeanWhatTheyDoInGo(t *testing.T) {
	everywhere(t, difftest.Cases(t, kernels.Random, 1))
}

func TestInferredRegionsContainEveryAccess(t *testing.T) {
	t.Parallel()
	difftest.ContainAll(t, slices.Concat(kernels.Written(), kernels.Faults(), difftest.Cases(t, kernels.Random, 10)))
}
