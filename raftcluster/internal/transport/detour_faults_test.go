//go:build faults

package transport

import "testing"

func TestOnlyListedAddressesTakeTheDetour(t *testing.T) {
	t.Setenv("GATEWAY_TEST_DIAL_VIA", "a:1=proxy:1,b:2=proxy:2")
	if listed, other := detour("b:2"), detour("c:3"); listed != "proxy:2" || other != "c:3" {
		t.Errorf("got %s and %s", listed, other)
	}
}
