package aisdk

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/channel/internal/front"
)

// A renderer turns events into chunks, for streams and histories alike. It alone decides what a browser sees.
//
// An assistant's message is all that follows a user's, with the turns that its approvals lead to.
type renderer struct {
	server
	r    *http.Request
	chat errand.Chat
	emit func(chunk)

	asides    front.Asides
	callOf    map[string]string // the id of the call that each unsettled request is about
	running   []string          // the ids of the calls that have no result
	asks      []string          // the words of the turn's requests
	own       map[string]bool   // the ids of the message's calls
	delegated map[string]bool   // the ids of those whose sub-agent the turn waits for
	draft     front.Draft
	text      string // the id of the open text part
	texts     int
	inStep    bool
	finish    string // why the last turn ended
}

func (s server) newRenderer(r *http.Request, chat errand.Chat, emit func(chunk)) *renderer {
	return &renderer{
		server: s, r: r, chat: chat, emit: emit,
		asides: front.Asides{Agent: s.Agent, Chat: chat}, callOf: map[string]string{}, own: map[string]bool{}, delegated: map[string]bool{},
	}
}

var superseded = json.RawMessage(`{"errand":{"superseded":true}}`)

func (v *renderer) render(ctx context.Context, e errand.Event) error {
	asides, err := v.asides.During(ctx, e)
	switch e.Kind {
	case errand.EventMessage:
		v.message(e)
	case errand.EventApproved, errand.EventOutcome:
		v.goOn(e, e.Call.ID)
		if e.Kind == errand.EventOutcome {
			v.result(e)
		} else {
			v.running = append(v.running, e.Call.ID)
		}
	case errand.EventDelta, errand.EventAnswer:
		v.answer(e)
	case errand.EventCall:
		v.call(e.Call)
	case errand.EventDelegated:
		v.delegated[e.Call.ID] = true
	case errand.EventProgress:
		v.emit(chunk{content: content{Type: "data-progress"}, ID: e.Call.ID, Data: &progress{e.Call.ID, e.Text}})
	case errand.EventResult:
		v.result(e)
	case errand.EventApproval:
		v.ask(e)
	case errand.EventNotice:
		for _, ask := range v.asks {
			e.Text = strings.Replace(e.Text, ask, "", 1)
		}
		v.say(e.Text)
	}
	for _, item := range asides {
		v.aside(item)
	}
	if e.Kind == errand.EventEnd {
		v.end(e)
	}
	return err
}

func (v *renderer) aside(item errand.FeedItem) {
	v.say(item.Text)
	for _, f := range item.Files {
		v.emit(chunk{content: v.file(f)})
	}
}

func (v *renderer) start(id string, about *metadata) {
	v.closeText(nil)
	clear(v.own)
	v.emit(chunk{content: content{Type: "start"}, MessageID: id, Metadata: about})
}

func (v *renderer) message(e errand.Event) {
	switch {
	case decides(e): // a denial, or an expiry
		v.goOn(e, v.callOf[e.Approval])
		v.settle(e.Approval, false)
	case e.Author == errand.AuthorUser:
		v.start("re:"+idOf(e), nil)
	case e.Author == errand.AuthorTask:
		v.start(string(e.Cursor), &metadata{Scheduled: true})
	case e.Author == errand.AuthorStaff:
		v.start(string(e.Cursor), &metadata{Staff: true})
		v.say(e.Text)
	case e.Author == errand.AuthorAgent:
		v.start(string(e.Cursor), nil)
		v.say(e.Text)
	default:
		v.start(string(e.Cursor), nil)
	}
}

// idOf returns the id of a user's message.
func idOf(e errand.Event) string { return cmp.Or(e.MessageID, string(e.Cursor)) }

// goOn begins a turn about an earlier call. It continues the message if the call is in that.
func (v *renderer) goOn(e errand.Event, callID string) {
	if !v.own[callID] {
		v.start(string(e.Cursor), nil)
	}
}

func (v *renderer) answer(e errand.Event) {
	if !v.inStep {
		v.inStep = true
		v.emit(bare("start-step"))
	}
	piece, anew := v.draft.Add(e)
	if anew { // only version 7 can take text back
		v.closeText(superseded)
	}
	v.write(piece)
	if e.Kind == errand.EventAnswer {
		v.closeText(nil)
		v.inStep = false
		_, sources := front.CutSources(e.Text)
		for _, s := range sources {
			v.emit(chunk{content: content{Type: "source-url", SourceID: s.URL, URL: s.URL, Title: s.Title}})
		}
	}
}

func (v *renderer) write(piece string) {
	if piece == "" {
		return
	}
	if v.text == "" {
		v.texts++
		v.text = strconv.Itoa(v.texts)
		v.emit(chunk{content: content{Type: "text-start"}, ID: v.text})
	}
	v.emit(chunk{content: content{Type: "text-delta"}, ID: v.text, Delta: piece})
}

func (v *renderer) closeText(mark json.RawMessage) {
	if v.text != "" {
		v.emit(chunk{content: content{Type: "text-end", ProviderMetadata: mark}, ID: v.text})
		v.text = ""
	}
}

// say adds a whole text.
func (v *renderer) say(text string) {
	v.closeText(superseded) // deltas that no answer followed
	v.write(strings.TrimSpace(text))
	v.closeText(nil)
}

func (v *renderer) end(e errand.Event) {
	v.closeText(superseded)
	for _, id := range v.running {
		v.emit(chunk{content: failure(id, v.Agent.Word(v.chat, front.Phrase("tool_unfinished", "The answer ended before this step did.")))})
	}
	switch {
	case e.Reason == errand.ReasonCut:
		v.finish = "length"
	case e.Reason == errand.ReasonFiltered, e.Reason == errand.ReasonRefused:
		v.finish = "content-filter"
	case e.Failed():
		v.finish = "error"
	case len(v.asks) > 0:
		v.finish = "tool-calls"
	default:
		v.finish = "stop"
	}
	v.running, v.asks, v.draft, v.inStep = nil, nil, front.Draft{}, false
}

// file gives a page on another site the host too.
func (v *renderer) file(f errand.FeedFile) content {
	address := v.Prefix + "/" + url.PathEscape(v.chat.ChatID) + "/files" + front.FileQuery(v.chat, f.Path)
	if site := v.r.Header.Get("Sec-Fetch-Site"); v.r.Header.Get("Origin") != "" && site != "same-origin" {
		address = "//" + v.r.Host + address
	}
	about, _ := json.Marshal(map[string]map[string]string{"errand": {"filename": f.Name}}) // the client drops a chunk's own filename
	return content{Type: "file", URL: address, MediaType: cmp.Or(f.ContentType, "application/octet-stream"), Filename: f.Name, ProviderMetadata: about}
}
