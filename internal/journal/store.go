package journal

import (
	"cmp"
	"context"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/store/cache"
	"github.com/errand/errand/internal/store/codec"
	"github.com/errand/errand/internal/workspace/usage"
)

// A Place says where a conversation is held.
type Place struct {
	Key  string
	Chat chat.Address
	// Parent is the key of the user's conversation, for a sub-agent's; and Key, for one that is not kept.
	Parent string
}

// A Head identifies the state of a conversation. Turn ids are random, so it
// differs after a reset too.
type Head struct {
	Seq   int64
	Turn  string
	Floor int64
}

// Query reads the conversation's head into h.
func (h *Head) Query(conversation string) store.Statement {
	return store.Select(`SELECT seq, turn, floor FROM errand.log WHERE conversation = $1 ORDER BY seq DESC LIMIT 1`,
		conversation).To(&h.Seq, &h.Turn, &h.Floor)
}

// Logs loads conversations, and keeps the hot ones in memory.
type Logs struct {
	store *store.Store
	hot   *otter.Cache[string, *Log]
}

// NewLogs keeps about cacheBytes of conversations.
func NewLogs(s *store.Store, cacheBytes int) *Logs {
	return &Logs{s, cache.New(cacheBytes, (*Log).footprint)}
}

// Take returns the conversation as of head, for the caller alone. It returns
// queue.ErrUnknown if a later release has written an entry that this one cannot read.
func (ls *Logs) Take(ctx context.Context, place Place, head Head) (*Log, error) {
	l, _ := ls.hot.Invalidate(place.Key)
	if l != nil && l.head == head {
		return l, nil
	}
	if l == nil || l.head.Floor != head.Floor || l.head.Seq >= head.Seq {
		l = Blank(place, Head{Floor: head.Floor})
	}
	if head.Seq == 0 {
		return l, nil
	}
	// Other nodes may have added to the cached log. It is theirs too if its last entry still stands.
	known := l.head
	entries, err := store.List(ctx, ls.store, scanEntry, `SELECT seq, turn, at, entry FROM errand.log
		WHERE conversation = $1 AND seq >= $2 AND seq <= $3 ORDER BY seq`, place.Key, max(known.Seq, head.Floor), head.Seq)
	if err != nil {
		return nil, err
	}
	if known.Seq > 0 {
		if len(entries) == 0 || entries[0].Turn != known.Turn {
			return ls.Take(ctx, place, head)
		}
		entries = entries[1:]
	}
	for _, e := range entries {
		if !l.apply(&e) { // a copy, as the log must not keep them all
			return nil, queue.ErrUnknown
		}
	}
	l.head = head
	return l, nil
}

// Blank returns a log that has read nothing before head. That is enough to start
// afresh, even after an entry that is damaged.
func Blank(place Place, head Head) *Log { return &Log{place: place, head: head} }

// Return puts a log whose entries are all committed back in the cache.
func (ls *Logs) Return(l *Log) { ls.hot.Set(l.place.Key, l) }

func scanEntry(e *Entry, r store.Row) error {
	var data []byte
	if err := r.Scan(&e.Seq, &e.Turn, &e.At, &data); err != nil {
		return err
	}
	return codec.Decode(data, e)
}

// Add applies an entry of the given turn now, and leaves it to the next Append
// to store. That suits entries which a restart would make again. It is then the log's.
func (l *Log) Add(turn string, e *Entry) {
	e.Seq, e.Turn, e.At = l.head.Seq+1, turn, cmp.Or(e.At, time.Now().UnixMilli())
	l.unsaved = append(l.unsaved, e)
	l.apply(e)
}

// Unsaved reports whether any entry is not stored yet.
func (l *Log) Unsaved() bool { return len(l.unsaved) > 0 }

// Uncharged returns the tokens of the entries that are not stored yet.
func (l *Log) Uncharged() (tokens int) {
	for _, e := range l.unsaved {
		tokens += e.Usage.Total()
	}
	return tokens
}

// A Payer says how a turn's tokens are charged.
type Payer struct {
	Account    string
	Model      string // for an entry that names none
	Unattended bool
}

// Append adds entries to w, with the charge for their tokens. One with no Turn or
// At gets the given turn and the time. Append has commit commit w, and applies the
// entries unless that fails. They are then the log's, and must not be changed.
func (l *Log) Append(w *store.Write, turn string, payer Payer, entries []*Entry, commit func() error) error {
	now, floor := time.Now().UnixMilli(), l.head.Floor
	for i, e := range entries {
		e.Seq, e.Turn, e.At = l.head.Seq+1+int64(i), cmp.Or(e.Turn, turn), cmp.Or(e.At, now)
	}
	for _, part := range [][]*Entry{l.unsaved, entries} {
		for _, e := range part {
			if e.Seq == 1 {
				w.Exec(`INSERT INTO errand.conversations (key, workspace, address, oldest, parent) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
					l.place.Key, w.Workspace, codec.Encode(l.place.Chat), e.At, l.place.Parent)
			}
			floor = floorAfter(floor, e)
			w.Exec(`INSERT INTO errand.log (conversation, seq, turn, floor, at, entry) VALUES ($1, $2, $3, $4, $5, $6)`,
				l.place.Key, e.Seq, e.Turn, floor, e.At, codec.Encode(e))
			usage.Record(w, l.charge(payer, e))
		}
	}
	if err := commit(); err != nil {
		return err
	}
	l.unsaved = nil
	for _, e := range entries {
		l.apply(e)
	}
	return nil
}

func (l *Log) charge(payer Payer, e *Entry) usage.Charge {
	c := usage.Charge{Usage: e.Usage, Account: payer.Account, Model: cmp.Or(e.Model, payer.Model)}
	if payer.Unattended {
		c.Unattended = e.Usage.Total()
		if c.Unattended == 0 && (e.Kind == Answer || e.Kind == Silent) { // the bound must hold where a provider counts nothing
			c.Unattended = l.Tokens()
		}
	}
	return c
}

// Page returns up to limit entries before the given seq, the newest first.
func Page(ctx context.Context, s *store.Store, conversation string, before int64, limit int) ([]Entry, error) {
	return store.List(ctx, s, scanEntry, `SELECT seq, turn, at, entry FROM errand.log
		WHERE conversation = $1 AND seq < $2 ORDER BY seq DESC LIMIT $3`, conversation, before, limit)
}

// Lookup returns an entry, with its files as the readers have left them, or nil.
func Lookup(ctx context.Context, s *store.Store, conversation string, seq int64) (*Entry, error) {
	found, err := Since(ctx, s, conversation, seq-1, 1)
	if len(found) == 0 || found[0].Seq != seq || err != nil {
		return nil, err
	}
	e := &found[0]
	for last := *e; len(e.Files) > 0 && last.Turn == e.Turn && last.Kind != Answer; { // files are read before the model is asked
		found, err = Since(ctx, s, conversation, last.Seq, 1)
		if len(found) == 0 || err != nil {
			return e, err
		}
		last = found[0]
		if last.Kind == Read && last.Until == seq {
			e.Files = last.Files
		}
	}
	return e, nil
}

// Since returns up to limit entries after the given seq, the oldest first.
func Since(ctx context.Context, s *store.Store, conversation string, after int64, limit int) ([]Entry, error) {
	return store.List(ctx, s, scanEntry, `SELECT seq, turn, at, entry FROM errand.log
		WHERE conversation = $1 AND seq > $2 ORDER BY seq LIMIT $3`, conversation, after, limit)
}
