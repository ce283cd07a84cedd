package errand

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"time"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/workspace/usage"
	"github.com/errand/errand/model"
)

// Export writes all of a workspace's data to w, as a zip archive. It holds the
// values of secret memories, which are the user's own, and no MCP credentials.
func (a *Agent) Export(ctx context.Context, of Chat, w io.Writer) error {
	key, err := of.workspace()
	if err != nil {
		return err
	}
	return a.engine.Holdings.Export(ctx, key, w)
}

// Erase deletes all that [Commands.Reset] does, and also the workspace's
// undelivered replies, hook events and usage. What a user said in groups, and
// whatever the program keeps in [State], remain.
//
// It erases every chat of the workspace, so it refuses a Chat that could mean less:
// one with a ChatID, or with both a UserID and a GroupID.
func (a *Agent) Erase(ctx context.Context, of Chat) error {
	if of.ChatID != "" || of.UserID != "" && of.GroupID != "" {
		return fmt.Errorf("errand: Erase deletes a whole workspace, so pass only a UserID, or only a Platform and a GroupID; "+
			"for one chat, use Conversations().Delete: %w", fs.ErrInvalid)
	}
	key, err := of.workspace()
	if err != nil {
		return err
	}
	return a.engine.Holdings.Erase(ctx, key)
}

// DayUsage is a workspace's tokens on one Date.
type DayUsage = errandtype.DayUsage

// Usage returns a workspace's tokens for each day with any, from the day of since on.
func (a *Agent) Usage(ctx context.Context, of Chat, since time.Time) ([]DayUsage, error) {
	key, err := of.workspace()
	if err != nil {
		return nil, err
	}
	return usage.Days(ctx, a.engine.Store, key, since)
}

// A Turn is one message and what came of it.
type Turn struct {
	ID     string // the key of its reply
	At     time.Time
	Input  string
	Answer string // the whole reply; empty while it runs
	Usage  model.Usage
}

// Turns yields a chat's turns, the latest first.
func (a *Agent) Turns(ctx context.Context, c Chat) iter.Seq2[Turn, error] {
	key, err := c.conversation()
	if err != nil {
		return failing[Turn](err)
	}
	turns := converted(a.turnsBackward(ctx, key, latest), turnOf)
	return without(turns, func(t Turn) bool { return t.At.IsZero() })
}

// turnOf sums up a turn's entries. At stays zero for what is no turn, such as /new or a reply by staff.
func turnOf(entries []journal.Entry) Turn {
	t, answer := Turn{ID: entries[0].Turn}, ""
	for _, e := range entries {
		t.Usage = t.Usage.Add(e.Usage).Add(e.Passed)
		switch {
		case e.Kind == journal.Input || e.Kind == journal.Decision || e.Kind == journal.Outcome:
			t.At, t.Input = cmp.Or(t.At, time.UnixMilli(e.At)), journal.Paragraphs(t.Input, e.Text)
		case e.Kind == journal.Answer || e.Ends():
			answer = journal.Paragraphs(answer, e.Shown, e.Text, e.Postscript)
		}
		if e.Ends() {
			t.Answer = answer
		}
	}
	return t
}
