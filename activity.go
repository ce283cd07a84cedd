package errand

import (
	"cmp"
	"context"
	"iter"
	"math"
	"time"

	"github.com/errand/errand/internal/journal/index"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/model"
)

// Activity is what all users' turns added up to in a stretch of time. A turn counts
// in the commit that ends it, and is still counted after an erasure. /new is no turn.
type Activity struct {
	Start time.Time
	// Failures are those of Turns for which [Event.Failed] holds.
	Turns, Failures int
	// Took is the sum of the turns' times, from acceptance to the end, and Slowest the longest.
	Took, Slowest time.Duration
	// Usage has only Input and Output.
	Usage model.Usage
	// Depth is the most messages that were seen waiting or running. It is sampled.
	Depth int
}

// Activity returns the totals of each step of time in which anything happened, from since
// on, and at most 31 days back. since is rounded down to a minute, and step to whole minutes.
func (a *Agent) Activity(ctx context.Context, since time.Time, step time.Duration) ([]Activity, error) {
	totals, err := a.engine.Index.Totals(ctx, max(since.Unix(), 0)/60, max(int64(step/time.Minute), 1))
	return convert(totals, func(t index.Totals) Activity {
		return Activity{
			Start: time.Unix(t.Minute*60, 0), Turns: t.Turns, Failures: t.Failures,
			Took: time.Duration(t.Millis) * time.Millisecond, Slowest: time.Duration(t.Slowest) * time.Millisecond, Usage: t.Usage, Depth: t.Depth,
		}
	}), err
}

// An EndedTurn is one of the turns that [Activity] counts.
type EndedTurn struct {
	ID    string
	Ended time.Time
	Took  time.Duration
	// Usage has only Input and Output.
	Usage  model.Usage
	Reason Reason
	Failed bool

	// Chat and Last are what [Conversations.TurnUpTo] takes. Both are zero if the turn is no longer stored.
	Chat Chat
	Last Cursor
	// Cursor is its place in the list that yielded it.
	Cursor Cursor
}

// A TurnOrder is the order of a list of turns.
type TurnOrder int

// The orders. The last two read every turn of the period.
const (
	LatestFirst TurnOrder = iota
	SlowestFirst
	MostTokensFirst
)

// A TurnQuery picks turns of the last 31 days. The zero value picks all.
type TurnQuery struct {
	// From and To bound the time at which a turn ended. To is excluded.
	From, To time.Time
	Failed   bool
	Order    TurnOrder
	// After goes on from a turn of the same list.
	After Cursor
}

// Ended yields the turns of all users that have ended.
func (cs Conversations) Ended(ctx context.Context, q TurnQuery) iter.Seq2[EndedTurn, error] {
	after, err := q.After.mark()
	if err != nil {
		return failing[EndedTurn](err)
	}
	orders := map[TurnOrder]index.Order{SlowestFirst: index.ByMillis, MostTokensFirst: index.ByTokens}
	selection := index.Selection{From: q.From.UnixMilli(), To: math.MaxInt64, Failed: q.Failed, Order: cmp.Or(orders[q.Order], index.ByEnd)}
	if !q.To.IsZero() {
		selection.To = q.To.UnixMilli()
	}
	rows := store.Pages(listPage, func(last index.Turn, n int) ([]index.Turn, error) {
		return cs.agent.engine.Index.Turns(ctx, selection, cmp.Or(last.Mark, after), n)
	})
	return converted(rows, func(row index.Turn) EndedTurn {
		t := EndedTurn{
			ID: row.Key, Ended: time.UnixMilli(row.Ended), Took: time.Duration(row.Millis) * time.Millisecond,
			Usage: row.Usage, Reason: row.Reason, Failed: index.Failed(row.Reason), Cursor: markCursor(row.Mark),
		}
		if row.Conversation != "" {
			t.Chat, t.Last = shared(row.Chat), place{row.Seq, math.MaxInt32, row.Key}.cursor()
		}
		return t
	})
}
