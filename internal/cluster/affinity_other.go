//go:build !linux

package cluster

import "math/big"

func affinity() *big.Int { return new(big.Int) }
