package turn

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/turn/inbox"
	"github.com/errand/errand/internal/workspace/files"
)

const (
	// After one part of an album or a long paste, a turn waits partPause for the
	// next; after an empty one, which announces a slow download, slowPart.
	partPause = 1500 * time.Millisecond
	slowPart  = time.Minute
	allParts  = 3 * time.Minute
	// maxSteers keeps a chatty sender from starving the turn of its answer.
	maxSteers = 3
	maxJoined = 200
)

var errSteered = errors.New("a message has joined the turn")

// An arrival is a message that can share the turn.
type arrival struct {
	*inbox.Message
	item   queue.Item
	isPart bool // it continues the one before
}

// awaitsPartUntil returns how long the turn waits for a's next part.
func (a arrival) awaitsPartUntil() time.Time {
	switch {
	case !a.More:
		return a.item.Created
	case a.isEmpty():
		return a.item.Created.Add(slowPart)
	}
	return a.item.Created.Add(partPause)
}

func (a arrival) isEmpty() bool { return strings.TrimSpace(a.Text) == "" && len(a.Files) == 0 }

// followers returns the waiting messages that join the turn after last: its further
// parts, and with all set every message of the sender's, up to one that is not. Only
// a part overtakes another member's message, as it was sent before that.
func (t *turn) followers(last arrival, all bool) (joining []arrival, err error) {
	items, err := t.claim.Behind(t.item, maxJoined)
	for _, item := range items {
		m, err := inbox.Decode(&item)
		if err != nil || item.Stopped || !m.FromUser() {
			break
		}
		next := arrival{m, item, last.More && m.Chat == last.Chat && m.Ask == "" && !item.Created.After(last.awaitsPartUntil())}
		switch {
		case next.isPart, all && t.msg.SharesTurnWith(m):
			joining, last = append(joining, next), next
		case last.More && m.Chat != last.Chat:
			all = false
		default:
			return joining, nil
		}
	}
	return joining, err
}

// gather begins a turn with the user's message and those that belong with it, or
// parks until its sender has been quiet for long enough.
func (t *turn) gather() error {
	arrivals := []arrival{{Message: t.msg, item: *t.item}}
	quiet := t.Listening.Gather
	if (quiet > 0 || t.msg.More) && t.msg.Ask == "" {
		joining, err := t.followers(arrivals[0], quiet > 0)
		if err == nil && t.item.Stopped { // the stop is for all that had been gathered, and for nothing later
			var tail int64
			_, tail, err = t.claim.StopOf(t.item)
			joining = slices.DeleteFunc(joining, func(a arrival) bool { return a.item.Seq > tail })
		}
		if err != nil {
			return err
		}
		arrivals = append(arrivals, joining...)
		last := arrivals[len(arrivals)-1]
		until := later(earlier(last.item.Created.Add(quiet), t.item.Created.Add(t.Listening.GatherAtMost)), partsUntil(arrivals))
		if time.Now().Before(until) && !t.item.Stopped {
			return t.park(until)
		}
	}
	if !t.take(arrivals) {
		return t.finish(t.claim.Begin())
	}
	return nil
}

func partsUntil(arrivals []arrival) time.Time {
	return earlier(arrivals[len(arrivals)-1].awaitsPartUntil(), arrivals[0].item.Created.Add(allParts))
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }
func later(a, b time.Time) time.Time   { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

// take adds messages to the turn, the parts of one as one, and reports whether any says anything.
func (t *turn) take(arrivals []arrival) bool {
	var entries []*journal.Entry
	open := false // the last entry takes further parts
	for _, a := range arrivals {
		if a.item.Seq != t.item.Seq {
			t.taken = append(t.taken, a.item)
		}
		open = open && a.isPart
		switch {
		case a.isEmpty():
		case open:
			e := entries[len(entries)-1]
			e.Text, e.Files = strings.Trim(e.Text+"\n"+a.Text, "\n"), slices.Concat(e.Files, a.Files)
			files.Fit(e.Files)
		default:
			entries, open = append(entries, t.inputEntry(a.Message, a.item.Created)), true
		}
	}
	for _, e := range entries {
		t.add(e)
	}
	return len(entries) > 0
}

// listen has the turn hear of messages that could steer it, until stop is called.
func (t *turn) listen() (stop func()) {
	if !t.Listening.Steer || !t.msg.SharesTurnWith(t.msg) {
		return func() {}
	}
	t.arrivals, stop = t.Inbox.Arrivals(t.place)
	return stop
}

// steering returns the waiting messages that would steer the turn.
func (t *turn) steering() ([]arrival, error) {
	if t.arrivals == nil {
		return nil, nil
	}
	return t.followers(arrival{Message: &inbox.Message{}}, true)
}

// steer has the sender's waiting messages join the turn, and reports whether there were any.
func (t *turn) steer() (bool, error) {
	joining, err := t.steering()
	if len(joining) == 0 || err != nil {
		return false, err
	}
	until := partsUntil(joining)
	if time.Now().Before(until) {
		if err := t.record(t.claim.Begin()); err != nil {
			return true, err
		}
		return true, t.park(until)
	}
	t.take(joining)
	t.renewContext()
	return true, t.record(t.claim.Begin())
}

// steerable returns the context of a model call, which a steering message ends
// with errSteered unless the call's text is showing. done must be called after the call.
func (t *turn) steerable() (ctx context.Context, done func()) {
	if t.arrivals == nil || t.log.Turn.Steers >= maxSteers {
		return t.ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(t.ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-t.arrivals:
			}
			if joining, _ := t.steering(); len(joining) > 0 && t.draft.withdraw() { // after an error it joins the next call
				cancel(errSteered)
			}
		}
	})
	return ctx, func() { cancel(nil); watcher.Wait() }
}
