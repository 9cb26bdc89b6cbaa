//go:build stress

package instrgraph_test

func init() { randomPrograms = 30_000 }
