//go:build !linux

package cl

// signalHandlers is empty, as the system's OpenCL framework leaves them alone.
type signalHandlers struct{}

func saveSignalHandlers() signalHandlers { return signalHandlers{} }

func (signalHandlers) restore() {}
