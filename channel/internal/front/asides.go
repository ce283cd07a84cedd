package front

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/errand/errand"
)

// Asides finds what the agent sent beside a run of events: files, and texts such as a
// tool's message or a link to sign in. They are in the chat's feed, and only their times place them.
type Asides struct {
	Agent *errand.Agent
	Chat  errand.Chat

	since   time.Time
	seq     int64             // of the latest item that has been read
	waiting []errand.FeedItem // the oldest first
	whole   bool              // no event to come is later than what has been read
	writing bool              // an answer is half written
}

// IsAside reports whether an item is one that [Asides] finds.
func IsAside(item errand.FeedItem) bool {
	return item.From == "" && (item.Aside || len(item.Files) > 0)
}

// Load reads all asides from a time on, for events that have been read already.
func (a *Asides) Load(ctx context.Context, since time.Time) error {
	a.since, a.whole = since, true
	return a.read(ctx)
}

// During takes each event in turn, ticks too, and returns the asides that are due with it.
func (a *Asides) During(ctx context.Context, e errand.Event) (due []errand.FeedItem, err error) {
	if a.since.IsZero() && !a.whole {
		a.since = e.At
	}
	if e.Kind == "" {
		e.At = time.Now()
	} else {
		a.writing = e.Kind == errand.EventDelta
	}
	pause := e.Kind == errand.EventResult || e.Kind == errand.EventEnd || e.Kind == "" && !a.writing
	if !pause || a.since.IsZero() && !a.whole { // the turn has not begun, or is a command's, whose events have no times
		return nil, nil
	}
	if !a.whole {
		err = a.read(ctx)
	}
	return a.Take(e.At), err
}

// Take returns those that have been read, and were sent by a time.
func (a *Asides) Take(by time.Time) (due []errand.FeedItem) {
	for len(a.waiting) > 0 && !a.waiting[0].At.After(by) {
		due, a.waiting = append(due, a.waiting[0]), a.waiting[1:]
	}
	return due
}

func (a *Asides) read(ctx context.Context) error {
	known, at := a.seq, len(a.waiting)
	for item, err := range FeedBackward(ctx, a.Agent, a.Chat) {
		if err != nil || item.Seq <= known || item.At.Before(a.since) {
			return err
		}
		a.seq = max(a.seq, item.Seq)
		if IsAside(item) {
			a.waiting = slices.Insert(a.waiting, at, item)
		}
	}
	return nil
}

// FeedBackward yields a chat's feed, the latest first. Its pages start small, as most readers want few items.
func FeedBackward(ctx context.Context, agent *errand.Agent, chat errand.Chat) iter.Seq2[errand.FeedItem, error] {
	return func(yield func(errand.FeedItem, error) bool) {
		for query := (errand.FeedQuery{Limit: 5}); ; query.Limit = min(5*query.Limit, 500) {
			items, err := agent.ReadFeed(ctx, chat, query)
			if err != nil {
				yield(errand.FeedItem{}, err)
				return
			}
			for _, item := range slices.Backward(items) {
				if !yield(item, nil) {
					return
				}
			}
			if len(items) < query.Limit {
				return
			}
			query.Before = items[0].Seq
		}
	}
}
