package main_test

import (
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

// atTerminal gives the user's commands a terminal as their input, and returns its keyboard.
func (u *user) atTerminal() (keyboard *os.File) {
	keyboard, input, err := pty.Open()
	if err != nil {
		u.Fatal(err)
	}
	u.Cleanup(func() { _, _ = keyboard.Close(), input.Close() })
	u.terminal = input
	return keyboard
}

func TestAPurgeOfAllNeedsConsent(t *testing.T) {
	u := sharedGateway(t)
	u.setUp("", "id:INT64")
	u.fails("2 records failed", "load", u.name, u.file("a.json", `{"id": "x"} {"id": "y"}`))
	left := func() int {
		return len(parse[api.DeadLetters](u, u.ok("dead-letters", "list", u.name, "--json")).DeadLetters)
	}
	u.eventually("the dead letters are in their table", func() bool { return left() == 2 })

	u.stdin = "y\n" // a pipe's text may be meant for another command of the script
	u.fails("add --yes", "dead-letters", "purge", u.name)
	u.fails("add --yes", "dead-letters", "purge", u.name, "--since", "0001-01-01") // the zero time is not sent

	keyboard := u.atTerminal()
	press := func(keys string) {
		if _, err := keyboard.WriteString(keys); err != nil {
			t.Fatal(err)
		}
	}
	const endOfInput = "\x04"
	for _, answer := range []string{"\n", "no\n", "yes and no\n", endOfInput} {
		press(answer)
		u.fails("nothing was purged", "dead-letters", "purge", u.name)
	}
	asking := u.start("dead-letters", "purge", u.name)
	u.eventually("it asks", func() bool { return strings.Contains(asking.stderr.String(), "[y/N]") })
	if err := asking.Signal(os.Interrupt); err != nil || asking.Wait() == nil {
		t.Errorf("Ctrl-C at the question did not fail the command: %v", err)
	}
	if left() != 2 {
		t.Fatal("dead letters went without consent")
	}
	press("Y\n")
	if purged := parse[api.Purged](u, u.ok("dead-letters", "purge", u.name, "--json")); purged.Purged != 2 || left() != 0 {
		t.Errorf("after consent, %d were purged", purged.Purged)
	}
}
