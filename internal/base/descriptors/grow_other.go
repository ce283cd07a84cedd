//go:build !linux

package descriptors

func grow() {}
