//go:build !stress

package difftest_test

const thorough = false
