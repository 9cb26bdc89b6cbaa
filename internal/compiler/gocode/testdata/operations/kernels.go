package main

import "github.com/celer/celer/kernel"

const most = 400

// The test gives these their bodies.

//celer:kernel
func first(at kernel.Item1, out kernel.View1[[most]uint64]) {}

//celer:kernel
func second(at kernel.Item1, out kernel.View1[[most]uint64]) {}

//celer:kernel
func third(at kernel.Item1, out kernel.View1[[most]uint64]) {}

//celer:kernel
func fourth(at kernel.Item1, out kernel.View1[[most]uint64]) {}
