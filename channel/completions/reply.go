package completions

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/channel/internal/front"
	"github.com/errand/errand/channel/internal/rich"
)

// A completion is a whole answer, or one chunk of a stream.
type completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage,omitempty"`
}

type choice struct {
	Index        int     `json:"index"`
	Message      *speech `json:"message,omitempty"`
	Delta        *speech `json:"delta,omitempty"`
	FinishReason *string `json:"finish_reason"`
}

type speech struct {
	Role    string `json:"role,omitempty"`
	Content string `json:"content"`
}

type usage struct {
	Prompt     int64 `json:"prompt_tokens"`
	Completion int64 `json:"completion_tokens"`
	Total      int64 `json:"total_tokens"`
}

// A reply is the answer to one request: what the client has missed, the turn's texts, and links to its files, a blank line apart.
type reply struct {
	server
	w                  http.ResponseWriter
	r                  *http.Request
	chat               errand.Chat
	streams, withUsage bool

	head     completion
	asides   front.Asides
	draft    front.Draft
	text     strings.Builder
	begun    bool   // the request's message has been recorded
	answered bool   // the model has said something
	gap      bool   // a blank line is due
	notice   string // is held back, as it may become an error
	end      errand.Event
}

func (s server) newReply(w http.ResponseWriter, r *http.Request, chat errand.Chat) *reply {
	return &reply{
		server: s, w: w, r: r, chat: chat, asides: front.Asides{Agent: s.Agent, Chat: chat},
		head: completion{ID: "chatcmpl-" + rand.Text(), Created: time.Now().Unix(), Model: s.model},
	}
}

func (p *reply) send(events front.Events) error {
	if p.streams {
		p.Relay(p.w, p.r, p.chat, events, p.add, p.endStream)
		return nil
	}
	for e, err := range events {
		if err := cmp.Or(err, p.add(e)); err != nil {
			return err
		}
	}
	_ = http.NewResponseController(p.w).SetWriteDeadline(time.Now().Add(time.Minute)) // a turn can outlast the server's own
	status, failure := p.failure()
	p.write(p.notice)
	if status != 0 {
		failure.Error.Message = cmp.Or(p.text.String(), failure.Error.Message)
		p.w.Header().Set("X-Should-Retry", "false") // the agent has tried again already
		front.Respond(p.w, status, failure)
		return nil
	}
	whole := p.head
	whole.Object, whole.Usage = "chat.completion", p.usage()
	whole.Choices = []choice{{Message: &speech{"assistant", p.text.String()}, FinishReason: p.finishReason()}}
	front.Respond(p.w, http.StatusOK, whole)
	return nil
}

var linkLabel = strings.NewReplacer(`\`, `\\`, `[`, `\[`, `]`, `\]`, `<`, `\<`, "`", "\\`", "*", `\*`, "_", `\_`, "\n", " ")

func (p *reply) add(e errand.Event) error {
	switch {
	case e.Kind == errand.EventMessage && !p.begun && e.Cursor != "": // a command and a chore have no cursor
		missed, err := p.missed(p.r.Context(), p.chat, e)
		if err != nil {
			return err
		}
		p.begun = true
		p.writeItems(missed)
	case e.Kind == errand.EventAnswer, e.Kind == errand.EventDelta && p.streams:
		piece, anew := p.draft.Add(e)
		p.gap = p.gap || anew // the protocol cannot take text back
		p.write(piece)
		p.answered, p.gap = p.answered || piece != "", p.gap || e.Kind == errand.EventAnswer
	case e.Kind == errand.EventNotice:
		p.notice, p.gap = e.Text, true
	case e.Kind == errand.EventEnd:
		p.end = e
	}
	asides, err := p.asides.During(p.r.Context(), e)
	p.writeItems(asides)
	return err
}

func (p *reply) writeItems(items []errand.FeedItem) {
	for _, item := range items {
		paragraphs := []string{item.Text}
		for _, f := range item.Files {
			paragraphs = append(paragraphs, "["+linkLabel.Replace(f.Name)+"]("+p.Prefix+"/files/content"+front.FileQuery(p.chat, f.Path)+")")
		}
		p.gap = true
		p.write(rich.Join("\n\n", paragraphs...))
		p.gap = true
	}
}

func (p *reply) write(piece string) {
	if piece == "" {
		return
	}
	if p.gap && p.text.Len() > 0 {
		piece = "\n\n" + piece
	}
	if p.streams {
		p.chunk(piece, nil)
	}
	p.gap = false
	p.text.WriteString(piece)
}

func (p *reply) chunk(piece string, finishReason *string) {
	c, delta := p.head, &speech{Content: piece}
	if p.text.Len() == 0 {
		delta.Role = "assistant"
	}
	c.Object, c.Choices = "chat.completion.chunk", []choice{{Delta: delta, FinishReason: finishReason}}
	front.WriteData(p.w, c)
}

func (p *reply) endStream(problem string) {
	if problem != "" {
		front.WriteData(p.w, failureOf(http.StatusServiceUnavailable, "unavailable", problem))
		return
	}
	if status, failure := p.failure(); status != 0 {
		front.WriteData(p.w, failure)
		return
	}
	p.write(p.notice)
	p.chunk("", p.finishReason())
	if p.withUsage {
		c := p.head
		c.Object, c.Choices, c.Usage = "chat.completion.chunk", []choice{}, p.usage()
		front.WriteData(p.w, c)
	}
}

// failure returns why there is no answer, or the status 0 if there is one.
func (p *reply) failure() (status int, f failure) {
	switch {
	case p.text.Len() == 0 && (p.end.Kind == "" || p.end.Reason == errand.ReasonTakenOver):
		none := front.Phrase("no_answer", "The agent gave no answer: staff have this chat, or it was erased.")
		return http.StatusConflict, failureOf(http.StatusConflict, none.Key, p.Agent.Word(p.chat, none))
	case !p.end.Failed() || p.answered || *p.finishReason() != "stop":
		return 0, f
	case p.end.Reason == errand.ReasonBudget:
		status = http.StatusTooManyRequests
	case p.end.Reason == errand.ReasonTooLong:
		status = http.StatusBadRequest
	default:
		status = http.StatusBadGateway
	}
	return status, failureOf(status, string(p.end.Reason), p.notice)
}

func (p *reply) finishReason() *string {
	switch p.end.Reason {
	case errand.ReasonCut:
		return new("length")
	case errand.ReasonFiltered, errand.ReasonRefused:
		return new("content_filter")
	}
	return new("stop")
}

func (p *reply) usage() *usage {
	in, out := int64(p.end.Usage.Input), int64(p.end.Usage.Output)
	return &usage{in, out, in + out}
}
