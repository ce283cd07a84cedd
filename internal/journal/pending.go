package journal

import (
	"context"
	"fmt"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/store/codec"
)

// A Span is the start of a conversation, as a summary is to cover it. The summary
// is written while the conversation goes on, and is pending until a turn adds it to the log.
type Span struct {
	Floor int64 // the first entry after it

	conversation string
	basis        string
	first, last  origin // of its messages
}

// Span returns the span of the messages before cut, which must be stored.
func (l *Log) Span(cut int) Span {
	return Span{Floor: l.Seq(cut), conversation: l.place.Key, basis: l.basis(), first: l.origins[0], last: l.origins[cut-1]}
}

// basis changes when messages leave the log, as a summary of them then no longer fits.
func (l *Log) basis() string { return fmt.Sprint(l.head.Floor, "-", l.replaced) }

// Key is the same for the spans that one summary could serve, and differs after an erasure.
func (s Span) Key() string { return s.conversation + " " + s.basis + " " + s.first.turn }

// Check returns ErrTurnOver if the span has been erased.
func (s Span) Check(ctx context.Context, in *store.Store) error {
	stands, err := in.Get(ctx, store.Select(`SELECT 1 FROM errand.log WHERE conversation = $1 AND seq = $2 AND turn = $3`,
		s.conversation, s.last.seq, s.last.turn).To(new(int)))
	if !stands && err == nil {
		return errandtype.ErrTurnOver
	}
	return err
}

// Fence makes w fail with ErrTurnOver if the span has been erased.
func (s Span) Fence(w *store.Write) {
	w.Require(errandtype.ErrTurnOver, `UPDATE errand.log SET floor = floor WHERE conversation = $1 AND seq = $2 AND turn = $3`,
		s.conversation, s.last.seq, s.last.turn)
}

// Keep adds to w, which must be fenced, the statement that makes a Summary the pending one.
func (s Span) Keep(w *store.Write, summary *Entry) {
	summary.Kind, summary.Floor = Summary, s.Floor
	w.Exec(`INSERT INTO errand.summaries (conversation, basis, entry) VALUES ($1, $2, $3)
		ON CONFLICT (conversation) DO UPDATE SET basis = $2, entry = $3`, s.conversation, s.basis, codec.Encode(summary))
}

// Pending returns the conversation's pending summary, or nil if none fits the log that the span is from.
func (s Span) Pending(ctx context.Context, from *store.Store) (*Entry, error) {
	var data []byte
	found, err := from.Get(ctx, store.Select(`SELECT entry FROM errand.summaries WHERE conversation = $1 AND basis = $2`, s.conversation, s.basis).To(&data))
	if !found || err != nil {
		return nil, err
	}
	summary := new(Entry)
	return summary, codec.Decode(data, summary)
}

// Spend adds to w the statement that deletes the pending summary, as w adds it to the log.
func (s Span) Spend(w *store.Write) {
	w.Exec(`DELETE FROM errand.summaries WHERE conversation = $1`, s.conversation)
}
