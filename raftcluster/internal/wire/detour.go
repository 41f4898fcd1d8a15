//go:build !faults

package wire

func detour(address string) string { return address }
