package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/kudugateway/kudu-gateway/cmd/gateway/internal/terminal"
)

// confirmed asks a question on the terminal. Without one the answer is no, since a pipe's text is nobody's consent.
func confirmed(ctx context.Context, question string) bool {
	if !terminal.Is(os.Stdin) {
		return false
	}
	fmt.Fprint(os.Stderr, terminal.Safe(question), " [y/N] ")
	// Ctrl-C ends ctx, but not a read.
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		return false
	}
}
