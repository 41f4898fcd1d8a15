//go:build !faults

package sink

func requestIDsOff() bool { return false }
