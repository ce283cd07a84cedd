package errand

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/deliver"
	"github.com/errand/errand/internal/store"
)

// A Delivery is a reply or a file that has not reached its chat.
type Delivery struct {
	Key            string
	To             Chat
	Text, Filename string
	Queued         time.Time
	Attempts       int
	// Failure is the messenger's last error, and Next the time of the next attempt.
	Failure string
	Next    time.Time
	// GivenUp says that no attempt follows. Ended is since when, if that is known.
	GivenUp bool
	Ended   time.Time
	// BeforeReset says that the workspace has been reset since it was queued, so
	// that [Memories.Masker] no longer knows the secrets in it.
	BeforeReset bool
}

// Deliveries lists, retries and drops the replies that are stuck.
type Deliveries struct{ agent *Agent }

// Deliveries returns the agent's stuck replies.
func (a *Agent) Deliveries() Deliveries { return Deliveries{a} }

// Stuck yields the replies that have failed at least once, or were given up, by
// key. It starts above the given key, which may be empty.
func (ds Deliveries) Stuck(ctx context.Context, afterKey string) iter.Seq2[Delivery, error] {
	start, err := Cursor(afterKey).key()
	if err != nil {
		return failing[Delivery](err)
	}
	return ds.public(ctx, store.Pages(listPage, func(last deliver.Stuck, n int) ([]deliver.Stuck, error) {
		return ds.agent.engine.Outbox.Stuck(ctx, cmp.Or(last.Key, start), n)
	}))
}

// Behind yields, in order, the first 64 of the replies that wait for a failing one.
func (ds Deliveries) Behind(ctx context.Context, key string) iter.Seq2[Delivery, error] {
	return ds.public(ctx, store.Pages(listPage+1, func(deliver.Stuck, int) ([]deliver.Stuck, error) {
		return ds.agent.engine.Outbox.Behind(ctx, chat.Plain(key), listPage)
	}))
}

func (ds Deliveries) public(ctx context.Context, rows iter.Seq2[deliver.Stuck, error]) iter.Seq2[Delivery, error] {
	return mapped(rows, func(s deliver.Stuck) (Delivery, error) {
		reset, err := ds.beforeReset(ctx, s)
		return Delivery{
			Key: s.Key, To: Chat(s.To), Text: s.Text, Filename: s.Filename, Queued: s.Since, Attempts: s.Attempts,
			Failure: s.Failure, Next: s.Next, GivenUp: s.GivenUp, Ended: s.Ended, BeforeReset: reset,
		}, err
	})
}

func (ds Deliveries) beforeReset(ctx context.Context, s deliver.Stuck) (bool, error) {
	e := ds.agent.engine
	if s.GivenUp && s.Ended.IsZero() { // format 1 noted no resets, but one would have taken the conversation
		c, err := e.Index.Conversation(ctx, s.To.Conversation())
		return c == nil || c.First > s.Since.UnixMilli(), err
	}
	return deliver.ResetSince(ctx, e.Store, s.To.Workspace(), s.Since)
}

// Retry has a stuck reply attempted now, or returns [ErrNoDelivery]. One that was
// given up joins the end of its chat's replies.
func (ds Deliveries) Retry(ctx context.Context, key string) error {
	return ds.agent.engine.Outbox.Retry(ctx, chat.Plain(key))
}

// Drop deletes a stuck reply, which is then never attempted again. It returns
// [ErrNoDelivery], or [ErrSending] while an attempt may be under way.
func (ds Deliveries) Drop(ctx context.Context, key string) error {
	return ds.agent.engine.Outbox.Drop(ctx, chat.Plain(key))
}
