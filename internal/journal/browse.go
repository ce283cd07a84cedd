package journal

import (
	"context"
	"iter"
	"strconv"
	"strings"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/workspace"
)

// Cause returns why the turn that e ends gave no answer, or not a whole one.
func (e *Entry) Cause() (reason errandtype.Reason, detail string) {
	switch {
	case e.Kind == Deferred:
		return errandtype.ReasonTakenOver, ""
	case e.Postscript != "" && e.Failure == "":
		return errandtype.ReasonCut, ""
	}
	before, detail, _ := strings.Cut(e.Failure, ": ")
	return errandtype.Reason(before), detail
}

// TurnUpTo returns the entries of one turn, from its first to the one with the given seq.
func TurnUpTo(ctx context.Context, s *store.Store, conversation string, seq int64) ([]Entry, error) {
	return store.List(ctx, s, scanEntry, `SELECT seq, turn, at, entry FROM errand.log WHERE conversation = $1 AND seq <= $2
		AND seq > coalesce((SELECT seq FROM errand.log WHERE conversation = $1 AND seq < $2
			AND turn <> (SELECT turn FROM errand.log WHERE conversation = $1 AND seq = $2) ORDER BY seq DESC LIMIT 1), 0)
		AND turn = (SELECT turn FROM errand.log WHERE conversation = $1 AND seq = $2) ORDER BY seq`, conversation, seq)
}

// From returns up to limit entries from the given seq on, and the turn of the entry before
// them, which tells a reader whether what it has read still stands. That is "" if there is none.
func From(ctx context.Context, s *store.Store, conversation string, seq int64, limit int) (before string, entries []Entry, err error) {
	// The entry before may be large, and the reader has it.
	entries, err = store.List(ctx, s, scanEntry, `SELECT seq, turn, at, CASE WHEN seq < $2 THEN $4 ELSE entry END FROM errand.log
		WHERE conversation = $1 AND seq >= $2 - 1 ORDER BY seq LIMIT $3`, conversation, seq, limit+1, []byte("{}"))
	if len(entries) > 0 && entries[0].Seq < seq {
		return entries[0].Turn, entries[1:], err
	}
	return "", entries, err
}

// Notices returns the notices since a Unix millisecond, unless the conversation is a sub-agent's.
func Notices(ctx context.Context, s *store.Store, conversation string, since int64) ([]Entry, error) {
	start := Notice.start()
	return store.List(ctx, s, scanEntry, `SELECT seq, turn, at, entry FROM errand.log WHERE conversation = $1 AND at >= $2
		AND substr(entry, 1, `+strconv.Itoa(len(start))+`) = $3
		AND EXISTS (SELECT 1 FROM errand.conversations WHERE key = $1 AND parent = '')`, conversation, since, start)
}

// IsChild reports whether a conversation is that of a sub-agent which worked for parent.
func IsChild(ctx context.Context, s *store.Store, conversation, parent string) (bool, error) {
	return s.Get(ctx, store.Select(`SELECT 1 FROM errand.conversations WHERE key = $1 AND parent = $2`, conversation, parent).To(new(int)))
}

// All yields a conversation's entries, the oldest first.
func All(ctx context.Context, s *store.Store, conversation string) iter.Seq2[Entry, error] {
	return store.Pages(workspace.ExportPage, func(last Entry, n int) ([]Entry, error) { return Since(ctx, s, conversation, last.Seq, n) })
}

// start is how a stored entry of the kind begins. By it the database passes over the others, and none is decoded.
func (k Kind) start() []byte { return []byte(`{"kind":"` + k + `"`) }
