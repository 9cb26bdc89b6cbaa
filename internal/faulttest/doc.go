// Package faulttest holds only tests: whole programs, as real processes, under the faults of a job of many.
package faulttest
