package testutil_test

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/testutil"
)

func TestSpecs(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "testutil")
}

var _ testutil.T = testing.TB(nil)

// A fakeT notes a failure, and finds its place as package testing does.
type fakeT struct {
	helpers  []string
	cleanups []func()
	logs     []string
	message  string
	file     string // of the first caller that is no helper
}

type stopped struct{}

func callers() *runtime.Frames {
	pcs := make([]uintptr, 64)
	return runtime.CallersFrames(pcs[:runtime.Callers(3, pcs)])
}

func (t *fakeT) Helper() {
	frame, _ := callers().Next()
	t.helpers = append(t.helpers, frame.Function)
}

func (t *fakeT) Fatalf(format string, args ...any) {
	t.message = fmt.Sprintf(format, args...)
	for frames := callers(); t.file == ""; {
		if frame, _ := frames.Next(); !slices.Contains(t.helpers, frame.Function) {
			t.file = filepath.Base(frame.File)
		}
	}
	panic(stopped{})
}

func (t *fakeT) Logf(format string, args ...any) {
	t.logs = append(t.logs, fmt.Sprintf(format, args...))
}
func (t *fakeT) Cleanup(f func()) { t.cleanups = append(t.cleanups, f) }
func (t *fakeT) Failed() bool     { return t.message != "" }

func (t *fakeT) end() {
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
}

// failure returns the message with which f stops the test, which must point into a test file.
func (t *fakeT) failure(f func()) string {
	GinkgoHelper()
	t.message, t.file = "", ""
	Expect(f).To(PanicWith(stopped{}))
	Expect(t.file).To(HaveSuffix("_test.go"))
	return t.message
}
