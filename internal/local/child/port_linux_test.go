package child_test

import (
	"net"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/child"
)

// Without the reservation, this many draws from the ephemeral range would collide dozens of times.
func TestAReservedPortIsGivenToNobodyElse(t *testing.T) {
	reserved := map[string]bool{}
	for range 500 {
		port, err := child.ReservePort()
		must(t, err)
		t.Cleanup(port.Release)
		if reserved[port.Address()] {
			t.Fatalf("%s was reserved twice", port.Address())
		}
		reserved[port.Address()] = true
	}
	for range 1000 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		must(t, listener.Close())
		if reserved[listener.Addr().String()] {
			t.Fatalf("a listener was given the reserved %s", listener.Addr())
		}
	}
}
