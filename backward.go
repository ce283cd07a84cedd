package errand

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"

	"github.com/errand/errand/internal/journal"
)

// latest is a seq beyond that of any entry.
const latest = math.MaxInt64 - 1

// Backward yields the stored events before a cursor, the latest first; with "", from
// the latest of all. If the event of that cursor is gone, it yields only [EventErased].
func (cs Conversations) Backward(ctx context.Context, c Chat, before Cursor) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		if err := cs.backward(ctx, c, before, func(e Event) bool { return yield(e, nil) }); err != nil {
			yield(Event{}, err)
		}
	}
}

func (cs Conversations) backward(ctx context.Context, c Chat, before Cursor, yield func(Event) bool) error {
	key, err1 := c.conversation()
	end, err2 := before.place()
	if err := cmp.Or(err1, err2); err != nil {
		return err
	}
	if before == "" {
		end.seq = latest
	}
	stands := before == ""
	for turn, err := range cs.agent.turnsBackward(ctx, key, end.seq) {
		if err != nil {
			return err
		}
		if last := turn[len(turn)-1]; !stands && (last.Seq != end.seq || last.Turn != end.turn) {
			break
		}
		stands = true
		for _, e := range slices.Backward(cs.narrate(turn)) {
			if e.place.compare(end) < 0 && !yield(e.Event) {
				return nil
			}
		}
	}
	if !stands {
		yield(Event{Kind: EventErased})
	}
	return nil
}

// turnsBackward yields the entries of each turn up to a seq, the latest turn first. Its
// pages start small, as many readers want only the end.
func (a *Agent) turnsBackward(ctx context.Context, key string, upTo int64) iter.Seq2[[]journal.Entry, error] {
	return func(yield func([]journal.Entry, error) bool) {
		var turn []journal.Entry
		flush := func() bool {
			whole := turn
			turn = nil
			slices.Reverse(whole)
			return whole == nil || yield(whole, nil)
		}
		for before, size := upTo+1, 6; ; size = min(4*size, entryPage) {
			entries, err := journal.Page(ctx, a.engine.Store, key, before, size)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, e := range entries {
				if turn != nil && e.Turn != turn[0].Turn && !flush() {
					return
				}
				turn, before = append(turn, e), e.Seq
			}
			if len(entries) < size {
				flush()
				return
			}
		}
	}
}

func (cs Conversations) narrate(turn []journal.Entry) (events []told) {
	n := narrator{agent: cs.agent}
	for i := range turn {
		events = append(events, n.tell(&turn[i])...)
	}
	return events
}

// TurnUpTo returns a turn's events, from its first to the one at a cursor, such as
// that of an [EndedTurn]. It returns [ErrNoConversation] if that event is gone.
func (cs Conversations) TurnUpTo(ctx context.Context, c Chat, last Cursor) (events []Event, err error) {
	key, err1 := c.conversation()
	end, err2 := last.place()
	if err := cmp.Or(err1, err2); err != nil {
		return nil, err
	}
	entries, err := journal.TurnUpTo(ctx, cs.agent.engine.Store, key, end.seq)
	if len(entries) == 0 || entries[0].Turn != end.turn || err != nil {
		return nil, cmp.Or(err, ErrNoConversation)
	}
	for _, e := range cs.narrate(entries) {
		if e.place.compare(end) <= 0 {
			events = append(events, e.Event)
		}
	}
	return events, nil
}

// Latest returns the cursor of a chat's latest event, or "" if it has none.
func (cs Conversations) Latest(ctx context.Context, c Chat) (Cursor, error) {
	for e, err := range cs.Backward(ctx, c, "") {
		return e.Cursor, err
	}
	return "", nil
}
