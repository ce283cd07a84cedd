package errand

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/model"
)

// A narrator turns a log's entries into events. It must get each turn from its first entry on.
type narrator struct {
	agent *Agent

	turn  string
	began int64
	ended bool
	steps int
	calls []Call          // of the latest step
	done  map[string]bool // the ids of those that have a result
	asked []Event         // the requests that its results wait for
	said  []string        // the parts of the reply so far
	used  model.Usage

	delegated map[string]int64 // when sub-agents took calls, by the calls' ids
}

// A told event knows its place.
type told struct {
	Event
	place place
}

// tell returns the events of the next entry. A kind that it does not know has none.
func (n *narrator) tell(e *journal.Entry) []told {
	if e.Turn != n.turn {
		*n = narrator{agent: n.agent, turn: e.Turn, began: e.At, done: map[string]bool{}, delegated: map[string]int64{}}
	}
	n.used, n.ended = n.used.Add(e.Usage).Add(e.Passed), e.Ends()
	events := n.body(e)
	if n.ended && e.Kind != journal.Said && e.Kind != journal.Fresh {
		events = append(events, n.end(e))
	}
	list := make([]told, len(events))
	for i, event := range events {
		at := place{e.Seq, i, e.Turn}
		event.Cursor, event.Turn, event.At = at.cursor(), e.Turn, time.UnixMilli(e.At)
		list[i] = told{event, at}
	}
	return list
}

func (n *narrator) body(e *journal.Entry) []Event {
	event := Event{
		Text: e.Text, Files: convert(e.Files, feedFile),
		IsError: e.IsError, Approval: e.Approval, Wait: e.Wait, Detail: e.Failure, Model: e.Model, Usage: e.Usage.Add(e.Passed), Took: time.Duration(e.Millis) * time.Millisecond,
	}
	switch e.Kind {
	case journal.Input, journal.Said:
		event.Kind, event.Author, event.Speaker, event.MessageID, event.Meta = EventMessage, cmp.Or(Author(e.Writer()), AuthorUser), e.Speaker, e.ID, e.Meta
	case journal.Decision:
		n.calls = convert(e.Calls, n.call)
		event.Kind, event.Call = EventApproved, n.nth(0)
	case journal.Outcome:
		n.calls = convert(e.Calls, n.call)
		event.Kind, event.Call = EventOutcome, n.nth(0)
		n.noteRequests(e, event.Call)
	case journal.Answer:
		return n.answer(e, event)
	case journal.Delegated:
		event.Kind, event.Call = EventDelegated, n.nth(e.Call)
		n.delegated[event.Call.ID] = e.At
	case journal.Result:
		event.Kind, event.Call = EventResult, n.nth(e.Call)
		n.done[event.Call.ID] = true
		if since, awaited := n.delegated[event.Call.ID]; awaited && len(e.Asks) == 0 { // this is the sub-agent's report
			event.Wait, event.Took = "", time.Duration(e.At-since)*time.Millisecond
		}
		n.noteRequests(e, event.Call)
	case journal.Wasted:
		event.Kind, event.Text, event.Detail = EventRetry, "", cmp.Or(e.Failure, e.Header, string(e.Setback), "the answer was empty")
	case journal.Notice:
		return n.notice(e, event)
	case journal.Fresh:
		event.Kind = EventFresh
	case journal.Chosen:
		choice := cmp.Or(e.Choice, new(journal.Choice))
		event.Kind, event.Model, event.Account, event.Text = EventProfile, choice.Model, choice.Account, choice.Context
	case journal.Prompt:
		event.Kind = EventPrompt
	case journal.Summary:
		event.Kind = EventSummary
	case journal.Unfiled, journal.Withdrawn:
		event.Kind, event.Text, event.Detail = EventWithdrawn, "", cmp.Or(e.Failure, e.Text)
	case journal.Folded:
		event.Kind, event.Detail = EventWithdrawn, "notes now stand for earlier large results and files, to save context"
	default:
		return nil
	}
	return []Event{event}
}

func (n *narrator) call(c model.Call) Call {
	traits := n.agent.traits[c.Name]
	traits.ID, traits.ToolCall = c.ID, publicCall(c)
	return traits
}

func (n *narrator) nth(i int) Call {
	if i < 0 || i >= len(n.calls) {
		return Call{}
	}
	return n.calls[i]
}

// open returns the calls that are running.
func (n *narrator) open() []Call {
	return slices.DeleteFunc(slices.Clone(n.calls), func(c Call) bool { return n.ended || n.done[c.ID] })
}

func (n *narrator) answer(e *journal.Entry, event Event) []Event {
	n.steps++
	n.calls, n.asked, n.said = convert(e.Calls, n.call), nil, append(n.said, e.Text)
	event.Kind, event.Step, event.Detail = EventAnswer, n.steps, ""
	events := []Event{event}
	for _, call := range n.calls {
		events = append(events, Event{Kind: EventCall, Step: n.steps, Call: call})
	}
	if e.Postscript != "" {
		reason, _ := e.Cause()
		events = append(events, Event{Kind: EventNotice, Text: e.Postscript, Reason: reason})
	}
	return events
}

// noteRequests remembers the requests that a result waits for: its own, or those that a sub-agent hands up.
func (n *narrator) noteRequests(e *journal.Entry, call Call) {
	for _, ask := range e.Asks {
		n.asked = append(n.asked, Event{Kind: EventApproval, Call: call, Approval: ask.Code})
	}
	if len(e.Asks) == 0 && e.Approval != "" {
		n.asked = append(n.asked, Event{Kind: EventApproval, Call: call, Approval: e.Approval})
	}
}

func (n *narrator) notice(e *journal.Entry, event Event) (events []Event) {
	if e.Shown != "" {
		n.steps++
		events = append(events, Event{Kind: EventAnswer, Step: n.steps, Text: e.Shown})
	}
	event.Kind, event.Detail = EventNotice, ""
	event.Reason, _ = e.Cause()
	if len(e.Asks) > 0 || e.Failure == "" { // a turn that fails opens no request
		events = append(events, n.requests(e)...)
	}
	return append(events, event)
}

// requests pairs the calls that wait with the words in which a notice asks about them.
func (n *narrator) requests(notice *journal.Entry) []Event {
	var forStaff []string
	for _, ask := range notice.Asks {
		if ask.Code == "" {
			forStaff = append(forStaff, ask.Text)
		}
	}
	for i := range n.asked {
		r := &n.asked[i]
		own := slices.IndexFunc(notice.Asks, func(ask journal.Ask) bool { return ask.Code != "" && ask.Code == r.Approval })
		switch {
		case own >= 0:
			r.Text = notice.Asks[own].Text
		case len(forStaff) > 0:
			r.Staff, r.Text, forStaff = true, forStaff[0], forStaff[1:]
		default: // format 1
			r.Staff, r.Text = !strings.Contains(notice.Text, "/approve "+r.Approval), notice.Text
		}
	}
	return n.asked
}

func (n *narrator) end(e *journal.Entry) Event {
	end := Event{Kind: EventEnd, Usage: n.used, Took: time.Duration(max(e.At-n.began, 0)) * time.Millisecond}
	end.Reason, end.Detail = e.Cause()
	if e.Kind != journal.Answer {
		n.said = append(n.said, e.Shown, e.Text)
	}
	if e.Kind != journal.Silent {
		end.Text = journal.Paragraphs(append(n.said, e.Postscript)...)
	}
	return end
}
