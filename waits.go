package errand

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/internal/wait"
)

// Wait says that the call's result comes later, through [Agent.Complete] with the
// same key. Return it as the tool's error:
//
//	return "", tc.Wait(envelopeID, 30*24*time.Hour)
//
// The model is told to go on meanwhile. Keys are shared by all users, and one must
// not be used twice. Once expires has passed, by default a day, the model is told that.
func (tc *ToolContext) Wait(key string, expires time.Duration) error {
	return &tool.Wait{Key: key, Expires: expires}
}

// Complete gives the call that waits under key its result, which starts a turn in
// that call's conversation. It works on any node. The first outcome wins, and a
// later one gets [ErrWaitOver]. A result that comes before its call is kept for a
// day, and is then that call's result at once.
func (a *Agent) Complete(ctx context.Context, key, result string) error {
	return a.engine.Waits.Complete(ctx, key, result)
}

// A Wait is a call whose result is still to come.
type Wait struct {
	// Key is what the tool gave to [ToolContext.Wait]. It is empty for the call of a sub-agent.
	Key              string
	Chat             Chat
	Meta             map[string]string
	Call             ToolCall
	Created, Expires time.Time
}

// Waits lists and cancels the calls that wait. Approvals are under [Agent.Approvals].
type Waits struct{ agent *Agent }

// Waits returns the agent's waiting calls.
func (a *Agent) Waits() Waits { return Waits{a} }

// List returns a workspace's calls that wait for a result or for a sub-agent, the soonest to expire first.
func (ws Waits) List(ctx context.Context, of Chat) ([]Wait, error) {
	key, err := of.workspace()
	if err != nil {
		return nil, err
	}
	open, err := ws.agent.engine.Waits.OpenIn(ctx, key)
	open = slices.DeleteFunc(open, func(r wait.Request) bool { return r.Kind != wait.Outside && r.Kind != wait.Subagent })
	return convert(open, publicWait), err
}

// All yields the calls of all workspaces that wait for a result, the soonest to expire first.
func (ws Waits) All(ctx context.Context) iter.Seq2[Wait, error] {
	return pending(ctx, ws.agent, wait.Outside, publicWait)
}

// Cancel ends the wait under key, and tells the model so in a turn. It returns
// [ErrNoWait] or [ErrWaitOver] if there is none to end.
func (ws Waits) Cancel(ctx context.Context, key string) error {
	return ws.agent.engine.Waits.Cancel(ctx, key)
}

func publicWait(r wait.Request) Wait {
	return Wait{Key: r.Key, Chat: Chat(r.Chat), Meta: r.Meta, Call: publicCall(r.Call), Created: r.Created, Expires: r.Expires}
}

// pending yields the open requests of a kind.
func pending[T any](ctx context.Context, a *Agent, kind wait.Kind, public func(wait.Request) T) iter.Seq2[T, error] {
	requests := store.Pages(listPage, func(last wait.Request, n int) ([]wait.Request, error) {
		return a.engine.Waits.Pending(ctx, kind, last, n)
	})
	return converted(requests, public)
}
