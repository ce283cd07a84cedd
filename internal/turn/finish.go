package turn

import (
	"errors"
	"log/slog"
	"strings"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/guard"
	"github.com/errand/errand/internal/base/limit"
	"github.com/errand/errand/internal/base/words"
	"github.com/errand/errand/internal/deliver"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/turn/inbox"
	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/internal/workspace/files"
	"github.com/errand/errand/model"
)

// An ending is how a turn ends, for those who are told.
type ending struct {
	inbox.Outcome
	asks   []journal.Ask // the last paragraphs of Text, each of which gets a reply of its own
	report string        // what a sub-agent's parent gets, if not all of Text
	quiet  bool          // the chat gets no reply
	usage  model.Usage
}

func failureOf(reason errandtype.Reason, cause error) *inbox.Failure {
	failure := &inbox.Failure{Reason: reason}
	if cause != nil {
		failure.Class, failure.Detail = model.ClassOf(cause), limit.Brief(cause.Error(), 1000)
	}
	return failure
}

// fail ends the turn with one reply: what the model has said so far, and a notice.
func (t *turn) fail(reason errandtype.Reason, cause error) error {
	if err := t.ctx.Err(); err != nil {
		return err
	}
	if cause != nil {
		t.Logger.Error("errand: a turn failed", "reason", reason, "conversation", t.place.Key, loggable(cause))
	}
	// What a filter stopped would have it stop every later request too.
	notice := &journal.Entry{Text: t.notice(reason, cause), Withdraws: reason == errandtype.ReasonFiltered || reason == errandtype.ReasonRefused}
	if reason == errandtype.ReasonModel {
		notice.Shown = t.shown()
	}
	return t.endEarly(notice, failureOf(reason, cause), false)
}

// stop ends a turn that was stopped, and keeps what the user had been shown of it.
func (t *turn) stop() error {
	by, _, err := t.claim.StopOf(t.item)
	if err != nil {
		return err
	}
	phrase, failure := words.New("notice.stopped", "(Stopped by the user.)"), failureOf(errandtype.ReasonStopped, nil)
	if by == queue.ByStaff {
		phrase, failure.Detail = words.New("notice.stopped_by_staff", "(Stopped by our staff.)"), "by staff"
	}
	notice := &journal.Entry{Shown: t.shown(), Text: strings.TrimSpace(t.say(phrase) + " " + t.effects())}
	if t.msg.Firing != nil {
		notice.Text = journal.Paragraphs(t.say(t.taskPhrase()), notice.Text)
	}
	// The command has replied, which is enough if the user stopped a message of their own that had come to nothing.
	return t.endEarly(notice, failure, by == queue.ByUser && t.msg.FromUser() && t.log.Turn.Said+notice.Shown == "")
}

func (t *turn) endEarly(notice *journal.Entry, failure *inbox.Failure, quiet bool) error {
	notice.Kind, notice.Failure = journal.Notice, failure.Error()
	if step := t.log.Turn.Step; step != nil {
		for _, result := range step.Recorded() {
			if result.Approval != "" {
				notice.Text += "\n" + t.say(words.New("approval.dropped", "(Request {code} was never opened, so its call will not run.)", "code", result.Approval))
			}
		}
	}
	outcome := inbox.Outcome{Text: journal.Paragraphs(t.log.Turn.Said, notice.Shown, notice.Text), Failure: failure}
	return t.end(t.claim.Begin(), ending{Outcome: outcome, quiet: quiet}, append(t.closeCalls(), notice)...)
}

// closeCalls returns results for the step's calls that have none, so that the log stays valid.
func (t *turn) closeCalls() (entries []*journal.Entry) {
	step := t.log.Turn.Step
	for i := 0; step != nil && i < len(step.Results); i++ {
		switch {
		case step.Results[i] != nil:
		case step.Attempts == 0:
			entries = append(entries, resultEntry(i, tool.Failed("the turn ended before the call was run")))
		default:
			entries = append(entries, resultEntry(i, interrupted))
		}
	}
	return entries
}

// loggable leaves out a provider's words on a request that it refused, which may quote the request.
func loggable(err error) slog.Attr {
	if e, ok := errors.AsType[*model.Error](err); ok && e.Class == model.Invalid && !e.Setup {
		err = &model.Error{Class: e.Class, Status: e.Status, Message: "the provider's words are not logged; for a failed turn, OnRunError and the console have them"}
	}
	return guard.Attr(err)
}

// end commits together the turn's last entries, all that tells of its end, and its message's removal from the inbox.
func (t *turn) end(w *store.Write, e ending, entries ...*journal.Entry) error {
	defer t.afterReply()()
	last := entries[len(entries)-1]
	e.usage = t.log.Turn.Usage.Add(last.Usage)
	t.draft.end(e.Text, last.Kind == journal.Answer || last.Kind == journal.Done)
	if err := t.tell(w, e); err != nil {
		return err
	}
	if err := t.finishWith(w, entries, func() { t.index(w, last, e.usage) }); err != nil {
		return err
	}
	t.outcome = &e.Outcome
	return nil
}

// index adds to w the statement that lists a turn which last ends.
func (t *turn) index(w *store.Write, last *journal.Entry, used model.Usage) {
	switch {
	case t.msg.Standalone:
		t.Index.Ended(w, "", last, t.item.Created, used)
	case !t.msg.Fresh && t.msg.Within == nil:
		t.Index.Ended(w, t.place.Key, last, t.item.Created, used)
	}
}

// tell adds to w the statements that pass a turn's end on: to the parent, or to the caller or the chat, and to the hook.
func (t *turn) tell(w *store.Write, e ending) error {
	if t.msg.Within != nil {
		unasked, err := t.report(w, e)
		t.reply(w, "", unasked, false)
		return err
	}
	switch {
	case t.msg.Ask != "":
		t.Inbox.Answer(w, t.msg.Chat, t.msg.Ask, e.Outcome)
		if t.msg.Standalone && e.Failure != nil && t.effects() == "" { // a job that runs again must get another try
			inbox.Forget(w, t.msg.Ask)
		}
	case e.asks != nil:
		t.reply(w, t.log.Turn.Said, e.asks, false)
	case !e.quiet && e.Text != "":
		t.reply(w, e.Text, []journal.Ask{{}}, e.Failure != nil && e.Failure.Reason != errandtype.ReasonTakenOver)
	}
	event := deliver.Event{Kind: deliver.RunComplete, Turn: t.msg.Turn, Outcome: e.Outcome, Usage: e.usage}
	if e.Failure != nil {
		event.Kind = deliver.RunError
	}
	if !t.msg.Fresh && (e.Failure == nil || e.Failure.Reason != errandtype.ReasonTakenOver) {
		t.Events.Emit(w, t.scope, event)
	}
	return nil
}

// reply queues a letter for each ask. The first begins with text, and has the key that the partials had.
func (t *turn) reply(w *store.Write, text string, asks []journal.Ask, failed bool) {
	key := t.msg.Turn
	for _, ask := range asks {
		t.Outbox.Reply(w, deliver.Letter{
			To: t.msg.Chat, Key: key, Text: journal.Paragraphs(text, ask.Text), Approval: ask.Code,
			Failed: failed, Fresh: t.msg.Fresh, Task: t.scope.Task, Trace: t.scope.Trace,
		})
		text, key = "", ""
	}
}

// finish commits w with the item's removal from the inbox.
func (t *turn) finish(w *store.Write) error { return t.finishWith(w, nil, func() {}) }

// finishWith is finish with the item's last entries. It calls numbered once they have their places.
func (t *turn) finishWith(w *store.Write, entries []*journal.Entry, numbered func()) error {
	err := t.append(w, entries, func() (err error) {
		numbered()
		if t.msg.Standalone {
			files.DeleteRefs(w, t.msg.Files)
			if err := t.Logs.DeleteFiles(t.ctx, w, t.place.Key); err != nil {
				return err
			}
			journal.Delete(w, t.place.Key)
		}
		t.more, err = t.claim.Finish(w, t.item)
		return err
	})
	t.over = err == nil
	return err
}
