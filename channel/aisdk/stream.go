package aisdk

import (
	"cmp"
	"net/http"

	"github.com/errand/errand"
	"github.com/errand/errand/channel/internal/front"
)

// A stream sends a client the chunks of one assistant's message.
type stream struct {
	*renderer
	w http.ResponseWriter

	// held are the chunks of the latest message so far, while holding.
	held    []chunk
	holding bool

	started, stepping bool
	continues         bool            // the client has the message's beginning
	known             map[string]bool // the calls that the client's message has
}

func (s server) newStream(w http.ResponseWriter, r *http.Request, chat errand.Chat) *stream {
	st := &stream{w: w, known: map[string]bool{}}
	st.renderer = s.newRenderer(r, chat, st.send)
	return st
}

// expect says that the client has a call, whose request it has decided.
func (st *stream) expect(callID, code string) {
	st.continues, st.known[callID], st.own[callID], st.callOf[code] = true, true, true, callID
}

func (st *stream) send(c chunk) {
	if st.holding {
		if c.Type == "start" {
			st.held = nil
		}
		st.held = append(st.held, c)
		return
	}
	if !st.started {
		st.started = true
		first := bare("start")
		if c.Type == "start" && !st.continues {
			first = c
		}
		front.WriteData(st.w, first)
	}
	switch c.Type {
	case "start": // a message that joins the turn does not split the client's
		return
	case "tool-input-available":
		st.known[c.ToolCallID] = true
	case "start-step", "finish":
		if st.stepping {
			front.WriteData(st.w, bare("finish-step"))
		}
		st.stepping = true
	}
	if c.ToolCallID == "" || st.known[c.ToolCallID] { // the client fails on a call of another message
		front.WriteData(st.w, c)
	}
}

func (st *stream) release() {
	held := st.held
	st.held, st.holding = nil, false
	for _, c := range held {
		st.send(c)
	}
}

func (st *stream) relay(events front.Events) {
	st.relayWith(events, func(e errand.Event) error { return st.render(st.r.Context(), e) })
}

func (st *stream) relayWith(events front.Events, write func(errand.Event) error) {
	st.w.Header().Set("X-Vercel-AI-UI-Message-Stream", "v1")
	st.Relay(st.w, st.r, st.chat, events, write, func(problem string) {
		st.release()
		if err := st.settleRest(st.r.Context()); err != nil && problem == "" {
			problem = st.Agent.Word(st.chat, st.Explain(st.r, err).Phrase)
		}
		if problem != "" {
			st.send(chunk{content: content{Type: "error", ErrorText: problem}})
			return
		}
		st.closeText(nil)
		st.send(chunk{content: content{Type: "finish"}, FinishReason: cmp.Or(st.finish, "other")})
	})
}

// resume streams the message that is being written, from its start.
func (s server) resume(w http.ResponseWriter, r *http.Request, chat errand.Chat) error {
	ctx, cancel := s.WhileOpen(r.Context())
	defer cancel()
	past, err := s.readPage(ctx, chat, "", 1)
	if err != nil {
		return err
	}
	var latest errand.Cursor
	if n := len(past.events); n > 0 {
		latest = past.events[n-1].Cursor
	}
	if idle, err := s.Idle(ctx, chat, latest); err != nil {
		return err
	} else if idle {
		w.WriteHeader(http.StatusNoContent)
		return nil
	}

	st := s.newStream(w, r, chat)
	st.holding = true
	running := false
	for _, e := range past.events {
		running = inTurn(e, running)
		if err := st.render(ctx, e); err != nil {
			return err
		}
	}
	next := s.Follow(ctx, chat, latest)
	st.relayWith(func(yield func(errand.Event, error) bool) {
		if !yield(errand.Event{}, nil) {
			return
		}
		for e, err := range next {
			if !yield(e, err) || e.Kind == errand.EventEnd {
				return
			}
		}
	}, func(e errand.Event) error {
		err := st.render(ctx, e)
		running = inTurn(e, running)
		if running { // until then, there is no telling whether the turn to come continues the held message
			st.release()
		}
		return err
	})
	return nil
}

// inTurn reports whether a turn is running after an event, given whether one was before.
func inTurn(e errand.Event, before bool) bool {
	switch e.Kind {
	case errand.EventMessage:
		return e.Author != errand.AuthorStaff && e.Author != errand.AuthorAgent
	case errand.EventApproved, errand.EventOutcome:
		return true
	}
	return before && e.Kind != errand.EventEnd
}
