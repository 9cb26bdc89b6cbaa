package main

import (
	"bytes"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("the wave with checkpoints", func() {
	start := randomPond(23, 17)
	to := func(steps string) []string {
		return []string{"--in", "in.npy", "--steps", steps, "--checkpoint", "ckpt", "--checkpoint-every", "5", "--out", "out.npy"}
	}
	BeforeEach(func() {
		write("in.npy", start.npy())
		Expect(succeed(command(4, "cpu", append(to("17"), "--split", "2d")...)).Stderr).NotTo(ContainSubstring("resuming"))
	})

	It("carries on from the last one, on other nodes and devices", func() {
		Expect(succeed(command(3, "cpu:2", to("30")...)).Stderr).To(ContainSubstring("resuming after step 15"))
		Expect(bytes.Equal(read("out.npy"), start.after(30, 0.0625).npy())).To(BeTrue())

		By("having nothing left to do")
		write("out.npy", nil)
		Expect(succeed(command(0, "cpu", to("30")...)).Stderr).To(ContainSubstring("resuming after step 30"))
		Expect(bytes.Equal(read("out.npy"), start.after(30, 0.0625).npy())).To(BeTrue())
	})

	DescribeTable("refuses", func(args []string, problem string) {
		r := finish(command(2, "cpu", args...))
		Expect(r.Status).NotTo(BeZero())
		Expect(r.Stderr).To(MatchRegexp(`^celer: .*` + problem + `.*\n$`))
	},
		Entry("one that is past the last step", to("14"), "holds step 15"),
		Entry("one of another shape", []string{"--size", "9", "--checkpoint", "ckpt"}, "is 23x17 of float32, but the program's is 9x9"),
		Entry("an interval without a directory", []string{"--checkpoint-every", "5"}, "needs --checkpoint"),
		Entry("an interval of 0", []string{"--checkpoint", "ckpt", "--checkpoint-every", "0"}, "at least 1"),
	)
})
