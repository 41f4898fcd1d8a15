//go:build faults

package sink

import "os"

// requestIDsOff lets the fault harness prove that its checker sees a repeated write.
func requestIDsOff() bool { return os.Getenv("GATEWAY_TEST_NO_REQUEST_IDS") == "1" }
