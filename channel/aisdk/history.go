package aisdk

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/channel/internal/front"
)

const (
	pageSize = 50 // of the user's messages
	// mostEvents ends a page in a chat where the user seldom speaks.
	mostEvents = 2000
)

// history answers with a page of messages, as useChat takes them.
func (s server) history(w http.ResponseWriter, r *http.Request, chat errand.Chat) error {
	before := errand.Cursor(r.URL.Query().Get("before"))
	p, err := s.readPage(r.Context(), chat, before, pageSize)
	if err != nil {
		return err
	}
	messages, err := s.messages(r, chat, p, before == "")
	if err == nil {
		front.Respond(w, http.StatusOK, struct {
			Messages []*message    `json:"messages"`
			Before   errand.Cursor `json:"before,omitempty"`
		}{messages, p.earlier})
	}
	return err
}

// messages renders a page. The latest also gets the asides that follow its last event.
func (s server) messages(r *http.Request, chat errand.Chat, p page, latest bool) ([]*message, error) {
	t := transcript{messages: []*message{}, calls: map[string]*part{}}
	v, running := s.newRenderer(r, chat, t.apply), false
	if err := v.asides.Load(r.Context(), p.since); err != nil {
		return nil, err
	}
	addAsides := func(by time.Time) {
		for _, item := range v.asides.Take(by) {
			if !running {
				v.start(item.Key, nil)
			}
			v.aside(item)
		}
	}
	for _, e := range withoutSilences(p.events) {
		addAsides(e.At.Add(-time.Millisecond))
		running = inTurn(e, running)
		if fromUser(e) {
			t.messages = append(t.messages, v.userMessage(e))
		}
		if err := v.render(r.Context(), e); err != nil {
			return nil, err
		}
	}
	if latest {
		addAsides(time.Now())
	}
	err := v.settleRest(r.Context())
	return slices.DeleteFunc(t.messages, (*message).empty), err
}

// withoutSilences leaves out the turns of tasks that had nothing to report.
func withoutSilences(events []errand.Event) []errand.Event {
	fired, silent := map[string]bool{}, map[string]bool{}
	for _, e := range events {
		fired[e.Turn] = fired[e.Turn] || e.Author == errand.AuthorTask
		silent[e.Turn] = fired[e.Turn] && e.Kind == errand.EventEnd && e.Text == ""
	}
	return slices.DeleteFunc(events, func(e errand.Event) bool { return silent[e.Turn] })
}

func fromUser(e errand.Event) bool {
	return e.Kind == errand.EventMessage && e.Author == errand.AuthorUser
}

// A page is a run of events, the oldest first. Its other fields are zero if no event precedes it.
type page struct {
	events  []errand.Event
	earlier errand.Cursor // leads to the page before
	since   time.Time     // just after that page's last event
}

// readPage returns the events before a cursor, back to the nth message of the user's.
func (s server) readPage(ctx context.Context, chat errand.Chat, before errand.Cursor, n int) (p page, err error) {
	for e, err := range s.Agent.Conversations().Backward(ctx, chat, before) {
		if err != nil {
			return p, err
		}
		if n == 0 || len(p.events) >= mostEvents && e.Kind == errand.EventEnd {
			first := p.events[len(p.events)-1]
			p.earlier, p.since = first.Cursor, e.At.Add(min(first.At.Sub(e.At), time.Millisecond))
			break
		}
		if fromUser(e) {
			n--
		}
		p.events = append(p.events, e)
	}
	slices.Reverse(p.events)
	return p, nil
}

func (v *renderer) userMessage(e errand.Event) *message {
	m := &message{ID: idOf(e), Role: "user"}
	for _, f := range e.Files {
		m.Parts = append(m.Parts, &part{content: v.file(f)})
	}
	if e.Text != "" {
		m.Parts = append(m.Parts, &part{content: content{Type: "text"}, Text: e.Text})
	}
	return m
}

func (m *message) empty() bool {
	return !slices.ContainsFunc(m.Parts, func(p *part) bool { return p.Type != "step-start" })
}

// A transcript builds messages from chunks, as the client does.
type transcript struct {
	messages []*message
	calls    map[string]*part
}

func (t *transcript) apply(c chunk) {
	if c.Type == "start" {
		t.messages = append(t.messages, &message{ID: c.MessageID, Role: "assistant", Metadata: c.Metadata})
	}
	if len(t.messages) == 0 {
		return
	}
	m := t.messages[len(t.messages)-1]
	switch c.Type {
	case "start-step":
		m.Parts = append(m.Parts, &part{content: content{Type: "step-start"}})
	case "text-delta": // a stored text comes whole
		m.Parts = append(m.Parts, &part{content: content{Type: "text"}, Text: c.Delta, State: "done"})
	case "file", "source-url":
		m.Parts = append(m.Parts, &part{content: c.content})
	case "tool-input-available":
		p := &part{content: c.content, State: "input-available"}
		p.Type, t.calls[c.ToolCallID] = "tool-"+c.ToolName, p
		m.Parts = append(m.Parts, p)
	default:
		if p := t.calls[c.ToolCallID]; p != nil {
			p.settle(c)
		}
	}
}

// settle gives a call's part the state that a chunk leads to.
func (p *part) settle(c chunk) {
	p.State, p.Output, p.ErrorText = strings.TrimPrefix(c.Type, "tool-"), c.Output, c.ErrorText
	switch {
	case c.Type == "tool-approval-request":
		p.State, p.Approval = "approval-requested", &approval{ID: c.ApprovalID}
	case p.Approval != nil:
		p.Approval.Approved = new(c.Type != "tool-output-denied")
	case c.Type == "tool-output-denied": // by staff, whose code the user does not get
		p.Approval = &approval{ID: p.ToolCallID, Approved: new(false)}
	}
}
