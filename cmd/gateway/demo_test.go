package main_test

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// demoUser gives the demo a temporary directory whose name then appears in each of its processes' arguments.
func demoUser(t *testing.T) *user {
	u := gateway(t, closedURL(t))
	u.env = append(u.env, "TMPDIR="+u.dir)
	return u
}

func (u *user) demoProcesses() (count int) {
	listed, err := exec.Command("ps", "-axww", "-o", "args").Output()
	if err != nil {
		u.Fatal(err)
	}
	for line := range strings.Lines(string(listed)) {
		if strings.Contains(line, u.dir) {
			count++
		}
	}
	return count
}

func TestTheDemoGivesItsTourAndLeavesNothing(t *testing.T) {
	u := demoUser(t)
	u.sees(u.ok("demo", "--exit", "--kafka"), "3 school 300 invalid_value", "2 garage 4 already_present", "202 Accepted", "took over from",
		"1 bakery 2 19.90", "P-7 2 delivered", "none lost, and none twice", "one dead letter", "Every step was checked")
	if left, err := os.ReadDir(u.dir); err != nil || len(left) > 0 || u.demoProcesses() > 0 {
		t.Errorf("left behind: %v (%v) and %d processes", left, err, u.demoProcesses())
	}
}

func TestTheDemoServesItsCurlLinesAndItsProcessesDieWithIt(t *testing.T) {
	u := demoUser(t)
	demo := u.start("demo")
	u.eventually("the tour is over", func() bool {
		return strings.Contains(demo.printed(), "Ctrl-C") || strings.Contains(demo.stderr.String(), "gateway: ")
	})
	var answers strings.Builder
	for _, line := range regexp.MustCompile(`(?:curl|Console:) (http\S+)(?: -d '(.*)')?`).FindAllStringSubmatch(demo.printed(), -1) {
		answers.WriteString(u.curl(line[1], line[2]))
	}
	u.sees(answers.String(), "<html", `"written":1`, `"you"`, "already_present")
	if count := u.demoProcesses(); count != 5 {
		t.Errorf("%d processes run, want Kudu's two and three nodes:\n%s", count, demo.printed())
	}
	if err := demo.Kill(); err != nil {
		t.Fatal(err)
	}
	u.eventually("the demo's processes are gone", func() bool { return u.demoProcesses() == 0 })
}

func (u *user) curl(url, data string) string {
	u.Helper()
	send := func() (*http.Response, error) { return http.Get(url) }
	if data != "" {
		send = func() (*http.Response, error) {
			return http.Post(url, "application/x-www-form-urlencoded", strings.NewReader(data))
		}
	}
	response, err := send()
	if err != nil {
		u.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		u.Errorf("%s: %s, %v: %s", url, response.Status, err, body)
	}
	return string(body)
}
