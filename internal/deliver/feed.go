package deliver

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/store/codec"
	"github.com/errand/errand/internal/workspace"
	"github.com/errand/errand/internal/workspace/files"
)

// A FeedItem is one message, from either side.
type FeedItem struct {
	Seq       int64       `json:"-"`
	At        time.Time   `json:"-"`
	Key       string      `json:"key,omitempty"`
	From      string      `json:"from,omitempty"` // a user id, or "" for the agent
	Text      string      `json:"text,omitempty"`
	Files     []files.Ref `json:"files,omitempty"`
	Approval  string      `json:"approval,omitempty"`
	Scheduled bool        `json:"scheduled,omitzero"`
	Staff     bool        `json:"staff,omitzero"`
	Failed    bool        `json:"failed,omitzero"`
	Fresh     bool        `json:"fresh,omitzero"`
	Confirm   string      `json:"confirm,omitempty"`
	Aside     bool        `json:"aside,omitzero"` // the text is not in the log
}

// FeedNews is what a watcher hears. The zero value says that the stored items changed.
type FeedNews struct {
	Erased bool   `json:"erased,omitzero"`
	Typing bool   `json:"typing,omitzero"`
	Key    string `json:"key,omitempty"` // of a partial
	Text   string `json:"text,omitempty"`
	Step   int    `json:"step,omitzero"`
}

// Feeds holds one feed for each conversation.
type Feeds struct {
	Store *store.Store
	Bus   *queue.Bus
}

func feedTopic(digest string) string { return "f" + digest }

// Append adds to w the statement that appends an item.
func (f *Feeds) Append(w *store.Write, to chat.Address, item FeedItem) {
	now, conversation := time.Now(), to.Conversation()
	// Starting from the clock keeps a reader's cursor valid across a reset.
	w.Exec(`INSERT INTO errand.feed (conversation, seq, workspace, at, item)
		SELECT $1, coalesce(max(seq) + 1, $2), $3, $4, $5 FROM errand.feed WHERE conversation = $1`,
		conversation, now.UnixMicro(), to.Workspace(), now.UnixMilli(), codec.Encode(item))
	w.After(func() { f.Bus.Publish(feedTopic(conversation), nil) })
}

// Tell passes a partial or a typing indicator to the watchers.
func (f *Feeds) Tell(to chat.Address, news FeedNews) {
	f.Bus.Publish(feedTopic(to.Conversation()), codec.Encode(news))
}

// Watch calls hear with one piece of news at a time, until stop is called. hear
// has a goroutine of its own, and may block or call stop.
func (f *Feeds) Watch(of chat.Address, hear func(FeedNews)) (stop func()) {
	w := &watcher{hear: hear}
	stopChat := f.Bus.Listen(feedTopic(of.Conversation()), w.post)
	stopWorkspace := f.Bus.Listen(feedTopic(chat.Digest(of.Workspace())), w.post)
	return func() {
		stopChat()
		stopWorkspace()
		w.forget()
	}
}

// After returns the first items above seq.
func (f *Feeds) After(ctx context.Context, conversation string, seq int64, limit int) ([]FeedItem, error) {
	return store.List(ctx, f.Store, scanFeedItem, `SELECT seq, at, item FROM errand.feed WHERE conversation = $1 AND seq > $2 ORDER BY seq LIMIT $3`, conversation, seq, limit)
}

// Before returns the last items below seq, the oldest first.
func (f *Feeds) Before(ctx context.Context, conversation string, seq int64, limit int) ([]FeedItem, error) {
	items, err := store.List(ctx, f.Store, scanFeedItem, `SELECT seq, at, item FROM errand.feed WHERE conversation = $1 AND seq < $2 ORDER BY seq DESC LIMIT $3`, conversation, seq, limit)
	slices.Reverse(items)
	return items, err
}

func scanFeedItem(item *FeedItem, r store.Row) error {
	var at int64
	var data []byte
	if err := r.Scan(&item.Seq, &at, &data); err != nil {
		return err
	}
	item.At = time.UnixMilli(at)
	return codec.Decode(data, item)
}

// erase adds to w the statement that deletes its workspace's feeds.
func (f *Feeds) erase(w *store.Write) {
	w.Exec(`DELETE FROM errand.feed WHERE workspace = $1`, w.Workspace)
	w.After(func() { f.Bus.Publish(feedTopic(chat.Digest(w.Workspace)), codec.Encode(FeedNews{Erased: true})) })
}

// all yields a conversation's items, the oldest first.
func (f *Feeds) all(ctx context.Context, conversation string) iter.Seq2[FeedItem, error] {
	return store.Pages(workspace.ExportPage, func(last FeedItem, n int) ([]FeedItem, error) { return f.After(ctx, conversation, last.Seq, n) })
}

func (f *Feeds) deleteChat(ctx context.Context, w *store.Write, of chat.Address) error {
	for item, err := range f.all(ctx, of.Conversation()) {
		if err != nil {
			return err
		}
		files.DeleteRefs(w, item.Files)
	}
	w.Exec(`DELETE FROM errand.feed WHERE conversation = $1`, of.Conversation())
	w.After(func() { f.Tell(of, FeedNews{Erased: true}) })
	return nil
}
