package turn

import (
	"cmp"
	"errors"
	"net"
	"syscall"
	"time"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/base/limit"
	"github.com/errand/errand/internal/base/words"
	"github.com/errand/errand/internal/deliver"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/turn/inbox"
	"github.com/errand/errand/internal/turn/pace"
)

const (
	// outlast is how long a turn waits for a provider that is down, and
	// tellAfter when it tells its user so.
	outlast   = time.Hour
	tellAfter = 30 * time.Second
)

// outlastOutage parks the turn until its provider is worth another try, or fails it.
func (t *turn) outlastOutage(outage *pace.Outage) error {
	since := cmp.Or(t.log.Turn.DownSince, outage.Since)
	if outage.Retry.Sub(since) > outlast || t.isWrongAddress(outage) {
		return t.fail(errandtype.ReasonModel, outage.Err)
	}
	return t.postpone(journal.Down, outage, since, outage.Retry)
}

// isWrongAddress reports whether a caller waits for a provider that was never there.
func (t *turn) isWrongAddress(outage *pace.Outage) bool {
	noHost, _ := errors.AsType[*net.DNSError](outage)
	absent := errors.Is(outage, syscall.ECONNREFUSED) || noHost != nil && noHost.IsNotFound
	if !absent || t.msg.Ask == "" {
		return false
	}
	if t.profile.OwnProvider { // which may be a new value each time, so only the conversation knows
		return t.log.Trouble.LastAnswered == 0
	}
	return !t.answered.Load()
}

// postpone parks the turn until retry, for a trouble that began at since. The
// log gets the first failure only, so an hour of them does not fill it.
func (t *turn) postpone(setback journal.Setback, cause error, since, retry time.Time) error {
	now, state := time.Now(), &t.log.Turn
	e := &journal.Entry{Kind: journal.Wasted, Setback: setback, Failure: limit.Brief(cause.Error(), 1000), Millis: now.Sub(since).Milliseconds()}
	if outage, ok := errors.AsType[*pace.Outage](cause); ok && outage.Err.RetryAfter > tellAfter && retry.Sub(now) > tellAfter {
		e.Until = retry.UnixMilli()
	}
	if state.DownSince.IsZero() || e.Until > 0 {
		t.add(e)
	}
	return t.parkInTrouble(retry)
}

// parkInTrouble parks until retry, but is back in time to tell the user of the delay.
func (t *turn) parkInTrouble(retry time.Time) error {
	state := &t.log.Turn
	if tellAt := state.DownSince.Add(tellAfter); !state.Delayed && time.Now().Before(tellAt) {
		retry = earlier(retry, tellAt)
	} else if !state.Delayed {
		if err := t.tellOfDelay(); err != nil {
			return err
		}
	}
	if t.log.Unsaved() {
		if err := t.record(t.claim.Begin()); err != nil {
			return err
		}
	}
	return t.park(retry)
}

// tellOfDelay tells the user once, however many sub-agents are held up.
func (t *turn) tellOfDelay() error {
	t.add(&journal.Entry{Kind: journal.Wasted, Setback: journal.Delayed})
	watched := t.watched()
	if watched == "" {
		return nil
	}
	phrase := words.New("notice.delayed", "The answer is delayed. I will keep trying, so there is no need to write again.")
	if t.scope.Task != "" {
		phrase = words.New("notice.task_delayed", "A scheduled task is due, and is delayed. I will keep trying: {task}", "task", t.shownTask())
	}
	_, err := t.sayOnce(chat.Digest(watched, "delayed"), phrase, func(w *store.Write) error { return t.record(w) })
	return err
}

// watched returns the turn whose reply this one leads to, or "" if that goes to no chat.
func (t *turn) watched() string {
	switch {
	case t.msg.Within != nil:
		return t.msg.Within.Watched
	case t.msg.Ask != "":
		return ""
	}
	return t.msg.Turn
}

// sayOnce has commit commit a notice to the chat, unless one with the same key has been sent.
func (t *turn) sayOnce(key string, phrase *words.Phrase, commit func(*store.Write) error) (said bool, err error) {
	if seen, err := t.Inbox.Seen(t.ctx, key); seen || err != nil {
		return false, err
	}
	w := t.claim.Begin()
	inbox.Once(w, key)
	t.Outbox.Reply(w, deliver.Letter{To: t.msg.Chat, Text: t.say(phrase), Task: t.scope.Task, Trace: t.scope.Trace})
	err = commit(w)
	if errors.Is(err, inbox.ErrDuplicate) {
		return false, nil
	}
	return err == nil, err
}
