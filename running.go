package errand

import (
	"context"
	"iter"
	"time"

	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/turn/inbox"
)

// A RunningTurn is the message that a conversation is answering, or is about to.
type RunningTurn struct {
	ID       string
	Chat     Chat
	Text     string
	Accepted time.Time
	Behind   int // the messages that wait for it
	// Subagent is set for a sub-agent's turn, to what [Conversations.Subagent] takes.
	Subagent   string
	Standalone bool
	// Cursor is its place in the list of [Conversations.Running].
	Cursor Cursor
}

// Running yields the running turns of all users after a cursor, in an order that means nothing but does not change.
func (cs Conversations) Running(ctx context.Context, after Cursor) iter.Seq2[RunningTurn, error] {
	start, err := after.key()
	if err != nil {
		return failing[RunningTurn](err)
	}
	rows := store.Pages(listPage, func(last inbox.Current, n int) ([]inbox.Current, error) {
		if last.Item == "" {
			return cs.agent.engine.Inbox.Running(ctx, start, n)
		}
		return cs.agent.engine.Inbox.Running(ctx, last.Place().Key, n)
	})
	return converted(without(rows, startsNoTurn), runningTurn)
}

// RunningIn returns a chat's running turn, and whether it has one.
func (cs Conversations) RunningIn(ctx context.Context, c Chat) (_ RunningTurn, running bool, err error) {
	current, err := cs.agent.current(ctx, c)
	if current == nil {
		return RunningTurn{}, false, err
	}
	return runningTurn(*current), true, nil
}

func (a *Agent) current(ctx context.Context, c Chat) (*inbox.Current, error) {
	key, err := c.conversation()
	if err != nil {
		return nil, err
	}
	current, err := a.engine.Inbox.RunningIn(ctx, key)
	if current == nil || startsNoTurn(*current) {
		return nil, err
	}
	return current, nil
}

func startsNoTurn(c inbox.Current) bool { return c.Kind == inbox.Aside || c.Fresh }

func runningTurn(c inbox.Current) RunningTurn {
	t := RunningTurn{
		ID: c.Turn, Chat: Chat(c.Chat), Text: c.Text, Accepted: c.Accepted, Behind: c.Behind,
		Standalone: c.Standalone, Cursor: Cursor(c.Place().Key),
	}
	if c.Within != nil {
		t.Subagent = c.Within.Code
	}
	return t
}
