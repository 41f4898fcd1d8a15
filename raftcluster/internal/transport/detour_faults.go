//go:build faults

package transport

import (
	"os"
	"strings"
)

// detour gives each pair of nodes a proxy of its own, so that a test can cut single links.
// GATEWAY_TEST_DIAL_VIA is "advertised=proxy,advertised=proxy".
func detour(address string) string {
	for pair := range strings.SplitSeq(os.Getenv("GATEWAY_TEST_DIAL_VIA"), ",") {
		if advertised, proxy, found := strings.Cut(pair, "="); found && advertised == address {
			return proxy
		}
	}
	return address
}
