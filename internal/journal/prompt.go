package journal

import (
	"context"

	"github.com/errand/errand/internal/store"
)

// PromptAt returns the text of the last Prompt up to the given seq, unless the conversation has started again since.
func PromptAt(ctx context.Context, s *store.Store, conversation string, seq int64) (string, error) {
	prompt, fresh := Prompt.start(), Fresh.start()
	entries, err := store.List(ctx, s, scanEntry, `SELECT seq, turn, at, entry FROM errand.log WHERE conversation = $1 AND seq <= $2
		AND (substr(entry, 1, $3) = $4 OR substr(entry, 1, $5) = $6) ORDER BY seq DESC LIMIT 1`,
		conversation, seq, len(prompt), prompt, len(fresh), fresh)
	if len(entries) == 0 || entries[0].Kind != Prompt {
		return "", err
	}
	return entries[0].Text, err
}
