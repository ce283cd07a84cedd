package errand

import (
	"cmp"
	"context"
	"iter"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/journal"
)

// entryPage is how many entries are read at once.
const entryPage = 100

// Events yields the stored events after a cursor, the oldest first. If the event
// of that cursor is gone, it yields [EventErased] and starts from the beginning.
func (cs Conversations) Events(ctx context.Context, c Chat, after Cursor) iter.Seq2[Event, error] {
	key, err := c.conversation()
	if err != nil {
		return failing[Event](err)
	}
	return cs.events(ctx, key, after)
}

// Subagent yields the events of a sub-agent that worked for a chat. wait is the Wait
// of its [EventDelegated] or [EventResult]; for any other it yields [ErrNoConversation].
func (cs Conversations) Subagent(ctx context.Context, c Chat, wait string) iter.Seq2[Event, error] {
	key, err := c.conversation()
	if err != nil {
		return failing[Event](err)
	}
	wait = chat.Plain(wait)
	if found, err := journal.IsChild(ctx, cs.agent.engine.Store, wait, key); !found {
		return failing[Event](cmp.Or(err, ErrNoConversation))
	}
	return cs.events(ctx, wait, "")
}

func (cs Conversations) events(ctx context.Context, key string, after Cursor) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		r, err := cs.reader(key, after)
		if err == nil {
			_, err = r.catchUp(ctx, func(e Event) bool { return yield(e, nil) })
		}
		if err != nil {
			yield(Event{}, err)
		}
	}
}

// A reader moves forward through a log.
type reader struct {
	narrator
	key string
	at  place // of the last event that was passed on
	seq int64 // of the last entry that the narrator got
}

func (cs Conversations) reader(key string, after Cursor) (*reader, error) {
	at, err := after.place()
	return &reader{narrator: narrator{agent: cs.agent}, key: key, at: at}, err
}

// catchUp passes on what has been stored since it last ran, and reports whether yield wants more.
func (r *reader) catchUp(ctx context.Context, yield func(Event) bool) (bool, error) {
	for {
		entries, stands, more, err := r.read(ctx)
		if err != nil {
			return false, err
		}
		if !stands {
			if !r.restart(yield) {
				return false, nil
			}
			continue
		}
		for i := range entries {
			r.seq = entries[i].Seq
			for _, e := range r.tell(&entries[i]) {
				if e.place.compare(r.at) <= 0 {
					continue
				}
				r.at = e.place
				if !yield(e.Event) {
					return false, nil
				}
			}
		}
		if !more {
			return true, nil
		}
	}
}

// read returns the next entries, and whether those before them still stand.
func (r *reader) read(ctx context.Context) (entries []journal.Entry, stands, more bool, err error) {
	s := r.agent.engine.Store
	if r.seq < r.at.seq { // the narrator needs the cursor's turn from its start
		entries, err = journal.TurnUpTo(ctx, s, r.key, r.at.seq)
		return entries, len(entries) > 0 && entries[0].Turn == r.at.turn, true, err
	}
	before, entries, err := journal.From(ctx, s, r.key, r.seq+1, entryPage)
	return entries, before == r.turn, len(entries) >= entryPage, err
}

func (r *reader) restart(yield func(Event) bool) bool {
	*r = reader{narrator: narrator{agent: r.agent}, key: r.key}
	return yield(Event{Kind: EventErased})
}
