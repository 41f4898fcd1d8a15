package ordering

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

func (p *player) flush() {
	if p.manual {
		return
	}
	for p.cut(journal.Cut{MaxRows: 100}) {
		p.done(nil)
	}
	p.writeLetters()
}

func (p *player) cut(cut journal.Cut) (open bool) {
	if p.apply(journal.Command{Cut: &cut}); p.stream().Backlog().OpenFlush == 0 {
		return false
	}
	var names []string
	_, rows := p.stream().OpenFlush()
	for row := range rows {
		name := nameOf(row.Data)
		receipt, _ := p.stream().Receipt(p.sent[name].batch)
		if at := p.sent[name].index; at < len(receipt.Results) && receipt.Results[at].Overtook {
			name += "!"
		}
		if row.Numbered {
			name += fmt.Sprint("#", row.Sequence)
		}
		if row.Settled {
			name = "(" + name + ")"
		}
		names = append(names, name)
	}
	p.say("%v", names)
	return true
}

func (p *player) done(o options) {
	done := journal.Done{Number: uint64(o.number("number", int(p.stream().Backlog().OpenFlush)))}
	for _, position := range o.list("only") {
		at, _ := strconv.Atoi(position)
		done.Positions = append(done.Positions, at)
	}
	if p.stream().Backlog().OpenFlush != 0 {
		_, rows := p.stream().OpenFlush()
		position := 0
		for row := range rows {
			if code := optionsOf(strings.Split(string(row.Data), "/"))["kudu"]; code != "" {
				done.Failures = append(done.Failures, journal.Failure{Position: position, Reason: verdict.Reason{Code: code, Message: "no"}})
			}
			position++
		}
	}
	p.apply(journal.Command{Done: &done})
}

func (p *player) writeLetters() {
	p.apply(journal.Command{Cut: &journal.Cut{Letters: true}})
	flush, letters := p.stream().OpenLetters()
	for _, letter := range letters {
		if name := nameOf(letter.Source); letter.Sequence != nil {
			p.say("%s#%d:%s", name, *letter.Sequence, letter.Code)
		} else {
			p.say("%s:%s", name, letter.Code)
		}
	}
	p.apply(journal.Command{Done: &journal.Done{Letters: true, Number: flush.Number}})
}

// show answers the steps that only read.
func (p *player) show(verb string, words []string, o options) {
	s := p.stream()
	switch verb {
	case "group":
		p.showGroup(s.Group(strings.Trim(words[0], "-")))
	case "groups":
		for _, g := range s.Groups(o["from"], o.number("limit", 100), o.has("stalled")) {
			p.say("%s", g.Group)
		}
	case "receipt":
		p.showReceipt(words[0])
	case "why":
		receipt, _ := s.Receipt(p.sent[words[0]].batch)
		for _, failure := range receipt.Errors {
			p.say("%d: %s", failure.Index, failure.Message)
		}
	case "unfinished":
		p.events = append(p.events, s.Unfinished()...)
	case "backlog":
		b := s.Backlog()
		p.say("finished=%d taken=%d enqueued=%d forced=%d full=%t", b.Finished, b.Taken, b.Enqueued, b.Forced, b.Full)
	case "stall":
		p.say("%s", s.Stats(p.clock).Stall)
	default:
		p.t.Fatalf("unknown step %q", verb)
	}
}

func (p *player) showGroup(g stream.GroupState, found bool) {
	if !found {
		p.say("none")
	}
	if g.Closed {
		p.say("closed")
	}
	if g.Expected != nil {
		p.say("expects %d", *g.Expected)
	}
	if g.WaitingSince != nil {
		p.say("waiting=%d since=%ds", g.Waiting, g.WaitingSince.Unix())
	}
	if g.Lowest != nil {
		p.say("lowest=%d", *g.Lowest)
	}
	if g.NextSequence != nil {
		p.say("next #%d", *g.NextSequence)
	}
}

func (p *player) showReceipt(key string) {
	receipt, found := p.stream().Receipt(key)
	for _, result := range receipt.Results {
		if result.Sequence != nil {
			result.Status += fmt.Sprint("#", *result.Sequence)
		}
		p.say("%s", result.Status)
	}
	switch {
	case !found:
		p.say("none")
	case p.stream().Settled(key, true):
		p.say("(final)")
	case p.stream().Settled(key, false):
		p.say("(judged)")
	}
}
