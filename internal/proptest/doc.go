// Package proptest holds the end-to-end property test. It runs random programs on the real runtime, on
// up to 8 nodes of 4 devices and with work and messages held back at random, and compares every element
// with a serial interpreter. It also checks each node's instruction graph.
//
// A failure names its seed, and then shrinks the program. To run one seed again, or more of them:
//
//	go test ./internal/proptest -run Random -seed 1234 -programs 1
package proptest
