package turn

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/limit"
	"github.com/errand/errand/internal/deliver"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/journal/index"
	"github.com/errand/errand/internal/turn/inbox"
	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/internal/wait"
)

// maxUnanswered is how many entries back the messages that staff left open are looked for.
const maxUnanswered = 200

// isForStaff reports whether a takeover keeps the turn from its next action. A
// call that a person has approved still runs.
func (t *turn) isForStaff() bool {
	step := t.log.Turn.Step
	return t.staffed && (step == nil || !step.Approved() || len(step.Open()) == 0)
}

// leaveToStaff ends the turn with no answer and no notice. A reminder still arrives, as it was written.
func (t *turn) leaveToStaff() error {
	last := &journal.Entry{Kind: journal.Deferred, Shown: t.shown()}
	e := ending{Outcome: inbox.Outcome{Failure: failureOf(errandtype.ReasonTakenOver, nil)}}
	if t.msg.Firing != nil {
		last.Kind, last.Text, e.Failure = journal.Notice, t.say(t.taskPhrase()), nil
	}
	e.Text = journal.Paragraphs(t.log.Turn.Said, last.Shown, last.Text)
	return t.end(t.claim.Begin(), e, append(t.closeCalls(), last)...)
}

// resumeAfterStaff queues a turn for each sender who was left unanswered, so that each has their own rights.
func (t *turn) resumeAfterStaff() error {
	said, err := t.unanswered()
	if err != nil {
		return err
	}
	const handedBack = "Our staff have handed the conversation back to you. "
	w := t.claim.Begin()
	for _, sender := range t.log.Unanswered {
		m := &inbox.Message{Kind: inbox.Unanswered, Chat: t.msg.Chat, Meta: sender.Meta, Said: said[sender.Speaker], Text: handedBack + "Answer what the user is still waiting for."}
		if sender.Speaker != "" {
			m.Chat.UserID = sender.Speaker
			m.Text = handedBack + "Answer only what is still open for the member " + cmp.Or(sender.Name(), strconv.Quote(sender.Speaker)) + ". The others get turns of their own."
		}
		t.Inbox.Push(w, m)
	}
	return t.finish(w)
}

// unanswered returns, by speaker, what users have written since the model or the staff last replied.
func (t *turn) unanswered() (map[string][]inbox.Said, error) {
	entries, err := journal.Page(t.ctx, t.Store, t.place.Key, t.log.Last()+1, maxUnanswered)
	said, size := map[string][]inbox.Said{}, 0
	for _, e := range entries {
		if e.Author == journal.ByStaff || e.Kind == journal.Fresh || e.Kind == journal.Answer && e.Ends() || size > t.Waits.MaxResultBytes {
			break
		}
		if e.Kind == journal.Input && e.Writer() == journal.ByUser {
			said[e.Speaker], size = slices.Insert(said[e.Speaker], 0, inbox.Said{Text: e.Text}), size+len(e.Text)
		}
	}
	return said, err
}

type personArgs struct {
	Reason string `json:"reason" jsonschema:"for the staff: what the user needs"`
}

// PersonTool returns the tool with which the model asks for staff.
func (r *Runner) PersonTool() *tool.Tool {
	return tool.Builtin("ask_for_person", "Ask our staff to take this conversation over, when the user wants a person or you cannot help.",
		func(_ context.Context, call *tool.Call, in personArgs) (string, error) {
			reason := limit.Brief(in.Reason, 2000)
			r.Waits.AskForPerson(call.Write, wait.Request{Chat: call.Chat, UserName: call.UserName, Meta: call.Meta, Description: reason, Created: time.Now()})
			r.Events.Emit(call.Write, call.Scope, deliver.Event{Kind: deliver.PersonRequested, Name: reason})
			return "The staff have been told. Until one of them joins, go on helping, and promise no time.", nil
		})
}

// recordSaid adds messages that start no turn. Each counts as a turn of its own, so that retention can part them.
func (t *turn) recordSaid() error {
	defer t.afterReply()()
	entries := make([]*journal.Entry, len(t.msg.Said))
	for i, said := range t.msg.Said {
		e := &journal.Entry{Kind: journal.Said, Turn: fmt.Sprint(t.msg.Turn, "-", i), At: said.At.UnixMilli(), Author: said.Author, Speaker: said.Speaker, Text: said.Text}
		switch said.Author {
		case journal.ByStaff:
			e.Header = t.headerAt(said.At, "From our staff, to the user")
		case journal.BySystem:
			e.Header = t.headerAt(said.At, "From the system")
		case journal.ByUser:
			e.Header = t.headerAt(said.At, fromMember(t.msg.Chat, cmp.Or(said.Name, said.Speaker)))
		}
		entries[i] = e
	}
	w := t.claim.Begin()
	if t.msg.Ask != "" {
		t.Inbox.Answer(w, t.msg.Chat, t.msg.Ask, inbox.Outcome{})
	}
	return t.finishWith(w, entries, func() { index.Stir(w, t.place.Key) })
}
