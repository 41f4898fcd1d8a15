package raftcluster

import (
	"context"
	"fmt"
	"sync"

	"github.com/kudugateway/kudu-gateway/raftcluster/internal/transport"
)

// AnswerSurveys sets how this node answers the Survey of another.
func (n *Node) AnswerSurveys(answer func(question []byte) ([]byte, error)) { n.surveyed.Store(&answer) }

func (n *Node) answerSurvey(question []byte) ([]byte, error) {
	if answer := n.surveyed.Load(); answer != nil {
		return (*answer)(question)
	}
	return nil, fmt.Errorf("%w: node %s is starting", ErrUnavailable, n.self.Name)
}

// Survey puts a question to the other members that are up, and returns the answers that come before ctx ends.
// It needs no quorum. Members that know only version 1 are not asked.
func (n *Node) Survey(ctx context.Context, question []byte) (answers [][]byte) {
	if !n.isFounded() {
		return nil
	}
	var mu sync.Mutex
	var asking sync.WaitGroup
	v := n.view()
	for identity := range v.health {
		if link := n.link(identity); link != nil && v.up(identity) && v.knows(identity) >= 2 {
			asking.Go(func() {
				if answer, err := link.Call(ctx, transport.Requests, transport.MethodSurvey, 0, question); err == nil {
					mu.Lock()
					defer mu.Unlock()
					answers = append(answers, answer)
				}
			})
		}
	}
	asking.Wait()
	return answers
}
