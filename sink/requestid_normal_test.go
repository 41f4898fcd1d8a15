//go:build !faults

package sink

import "testing"

func TestNormalBuildCannotSwitchRequestIDsOff(t *testing.T) {
	t.Setenv("GATEWAY_TEST_NO_REQUEST_IDS", "1")
	if requestID(FlushID{Number: 1}, rowIDs, 0, "tablet").Client == "" {
		t.Error("the variable switched request ids off")
	}
}
