//go:build !faults

package transport

func detour(address string) string { return address }
