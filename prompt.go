package errand

import (
	"cmp"
	"context"

	"github.com/errand/errand/internal/journal"
)

// PromptAt returns the system prompt that was in force at an event, or "" if there was none.
// An [EventPrompt] is recorded only when the prompt changes, so it may lie far back.
func (cs Conversations) PromptAt(ctx context.Context, c Chat, at Cursor) (string, error) {
	key, err1 := c.conversation()
	place, err2 := at.place()
	if err := cmp.Or(err1, err2); err != nil {
		return "", err
	}
	return journal.PromptAt(ctx, cs.agent.engine.Store, key, place.seq)
}
