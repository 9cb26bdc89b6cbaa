package testutil_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/instrgraph"
	"github.com/celer/celer/testutil"
	. "github.com/celer/celer/testutil/matchers"
)

func TestSpecs(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "testutil")
}

var _ = It("finds one concurrent send per device for data that a peer reads", func() {
	ictx := testutil.NewInstrContext(GinkgoT(), testutil.Layout{Nodes: 2, Local: 0, Devices: 2})
	buf := ictx.NewBuffer(grid.Size(256))
	ictx.DeviceCompute(buf.Box()).Name("writer").DiscardWrite(buf, grid.OneToOne()).Submit()
	ictx.DeviceCompute(buf.Box()).Name("reader").Read(buf, grid.All()).Submit()
	ictx.Finish()

	sends := testutil.Select[*instrgraph.Send](ictx.Instructions())
	Expect(sends).To(HaveCount(2))
	Expect(sends).To(BeAllConcurrent())
	Expect(ictx.Pilots().To(1)).To(HaveCount(2))
})
