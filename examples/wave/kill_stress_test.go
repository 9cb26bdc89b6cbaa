//go:build stress && linux

package main

func init() { kills = 50 }
