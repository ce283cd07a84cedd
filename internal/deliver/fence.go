package deliver

import (
	"context"
	"time"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/store"
)

// Hooks and commands run outside any turn, so no claim fences their writes.
// Instead a workspace and a conversation each have an epoch, which a reset or a
// deletion advances, and a write needs both to be what they were when its hook began.

const epochs = `SELECT coalesce((SELECT epoch FROM errand.resets WHERE key = $1), 0), coalesce((SELECT epoch FROM errand.resets WHERE key = $2), 0)`

func advanceEpoch(w *store.Write, key string) {
	w.Exec(`INSERT INTO errand.resets AS r (key, epoch) VALUES ($1, $2)
		ON CONFLICT (key) DO UPDATE SET epoch = CASE WHEN r.epoch < $2 THEN $2 ELSE r.epoch + 1 END`, key, time.Now().UnixMilli())
}

// Fence returns a tool.Scope's Fence that makes writes fail with ErrTurnOver once
// the chat has been reset, erased or deleted.
func Fence(ctx context.Context, s *store.Store, of chat.Address) (func(*store.Write), error) {
	f := newFence(of)
	_, err := s.Get(ctx, store.Select(epochs, f.keys[0], f.keys[1]).To(&f.epochs[0], &f.epochs[1]))
	return f.guard, err
}

// fenceOfEvent is Fence from the time that an event was queued. A reset since
// then has marked the event as stopped.
func fenceOfEvent(ctx context.Context, s *store.Store, of chat.Address, lane string, seq int64) (func(*store.Write), error) {
	f := newFence(of)
	standing, err := s.Get(ctx, store.Select(epochs+` WHERE `+queue.Standing("$3", "$4"), f.keys[0], f.keys[1], lane, seq).To(&f.epochs[0], &f.epochs[1]))
	if !standing {
		f.epochs[0] = -1
	}
	return f.guard, err
}

type fence struct {
	keys   [2]string
	epochs [2]int64
}

func newFence(of chat.Address) *fence {
	return &fence{keys: [2]string{chat.Digest(of.Workspace()), of.Conversation()}}
}

// guard writes one row that changes nothing, since only a change can be required.
func (f *fence) guard(w *store.Write) {
	w.Require(errandtype.ErrTurnOver, `INSERT INTO errand.resets AS r (key, epoch) SELECT $1, 0
		WHERE coalesce((SELECT epoch FROM errand.resets WHERE key = $1), 0) <= $3
			AND coalesce((SELECT epoch FROM errand.resets WHERE key = $2), 0) <= $4
		ON CONFLICT (key) DO UPDATE SET epoch = r.epoch`, f.keys[0], f.keys[1], f.epochs[0], f.epochs[1])
}

// ResetSince reports whether a workspace has been reset at or after a time in the last week.
func ResetSince(ctx context.Context, s *store.Store, workspace string, since time.Time) (bool, error) {
	return s.Get(ctx, store.Select(`SELECT 1 FROM errand.resets WHERE key = $1 AND epoch >= $2`, chat.Digest(workspace), since.UnixMilli()).To(new(int)))
}
