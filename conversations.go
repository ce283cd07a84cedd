package errand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/base/limit"
	"github.com/errand/errand/internal/builtin/memory"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/journal/index"
	"github.com/errand/errand/internal/store"
)

const (
	maxTitle     = 500 // bytes
	defaultTitle = 80  // characters
)

// ErrNoConversation means that a chat has stored nothing yet, or has been erased.
var ErrNoConversation = errors.New("errand: there is no such conversation")

// Conversations reads and manages the record of what was said and done, from any node.
// It checks no rights: the program vouches for each [Chat] that it passes.
type Conversations struct{ agent *Agent }

// Conversations returns the agent's conversations.
func (a *Agent) Conversations() Conversations { return Conversations{a} }

// A Conversation is all that happened in one chat of one workspace.
type Conversation struct {
	// Chat has no UserID in a group.
	Chat Chat
	// Title is what [Conversations.SetTitle] gave, or else the start of the first
	// message, with the workspace's secrets masked.
	Title            string
	Created, Updated time.Time
	// Cursor is its place in the list that yielded it.
	Cursor Cursor
}

// A ConversationQuery picks conversations. The zero value picks all.
type ConversationQuery struct {
	// Of picks one workspace's. With a Platform, it picks only those on that platform.
	Of Chat
	// Failed picks those with a failed turn in the last 31 days, and orders them by their latest.
	Failed bool
	// After goes on from a conversation of the same list.
	After Cursor
}

// List yields conversations, the most recently active first. It reads a page at a
// time, so a conversation that becomes active meanwhile moves ahead of the reader.
func (cs Conversations) List(ctx context.Context, q ConversationQuery) iter.Seq2[Conversation, error] {
	after, err := q.After.mark()
	var workspace string
	if err == nil && q.Of != (Chat{}) {
		workspace, err = q.Of.workspace()
	}
	if err != nil {
		return failing[Conversation](err)
	}
	read := cs.agent.engine.Index.Recent
	if q.Failed {
		read = cs.agent.engine.Index.Failing
	}
	rows := store.Pages(listPage, func(last index.Conversation, n int) ([]index.Conversation, error) {
		return read(ctx, workspace, cmp.Or(last.Mark, after), n)
	})
	elsewhere := func(row index.Conversation) bool { return q.Of.Platform != "" && row.Chat.Platform != q.Of.Platform }
	return func(yield func(Conversation, error) bool) {
		d := describer{store: cs.agent.engine.Store}
		mapped(without(rows, elsewhere), func(row index.Conversation) (Conversation, error) { return d.describe(ctx, row) })(yield)
	}
}

// Get returns a chat's conversation, or [ErrNoConversation].
func (cs Conversations) Get(ctx context.Context, c Chat) (Conversation, error) {
	key, err := c.conversation()
	if err != nil {
		return Conversation{}, err
	}
	row, err := cs.agent.engine.Index.Conversation(ctx, key)
	if row == nil {
		return Conversation{}, cmp.Or(err, ErrNoConversation)
	}
	return (&describer{store: cs.agent.engine.Store}).describe(ctx, *row)
}

// A describer makes rows public. It keeps the mask of the last one's workspace, as the next often has the same.
type describer struct {
	store     *store.Store
	workspace string
	mask      func(string) string
}

func (d *describer) describe(ctx context.Context, row index.Conversation) (c Conversation, err error) {
	c = Conversation{Chat: shared(row.Chat), Title: row.Title, Created: time.UnixMilli(row.First), Updated: time.UnixMilli(row.Last), Cursor: markCursor(row.Mark)}
	if c.Title == "" {
		c.Title, err = d.opening(ctx, row)
	}
	return c, err
}

// opening returns the start of a conversation's first message.
func (d *describer) opening(ctx context.Context, row index.Conversation) (string, error) {
	entries, err := journal.Since(ctx, d.store, row.Key, 0, 3) // it may begin with /new
	i := slices.IndexFunc(entries, func(e journal.Entry) bool { return e.Kind == journal.Input || e.Kind == journal.Said })
	if i < 0 || err != nil {
		return "", err
	}
	text := entries[i].Text
	if attached := entries[i].Files; strings.TrimSpace(text) == "" && len(attached) > 0 {
		text = attached[0].Name
	}
	if workspace := row.Chat.Workspace(); workspace != d.workspace {
		mask, err := memory.Masker(ctx, d.store, workspace, nil)
		if err != nil {
			return "", err
		}
		d.workspace, d.mask = workspace, mask
	}
	text = strings.Join(strings.Fields(limit.Chars(d.mask(text), 20*defaultTitle)), " ") // masked before the cut, which could halve a secret
	return limit.Brief(text, len(limit.Chars(text, defaultTitle))), nil
}

// SetTitle names a conversation, in up to 500 bytes. An empty title brings the
// default back. It fails with [ErrNoConversation] if there is none.
func (cs Conversations) SetTitle(ctx context.Context, c Chat, title string) error {
	key, err := c.conversation()
	if err != nil {
		return err
	}
	title = strings.Join(strings.Fields(title), " ")
	if len(title) > maxTitle || !utf8.ValidString(title) {
		return fmt.Errorf("%w: a title must be at most %d bytes of UTF-8", ErrInvalidMessage, maxTitle)
	}
	return cs.agent.change(ctx, c, func(w *store.Write) error {
		index.SetTitle(w, key, title, ErrNoConversation)
		return nil
	})
}

// Delete ends a conversation's turn, and deletes it with its messages' files, its
// waits and its tasks. The workspace's memories and other conversations stay.
// Deleting one that does not exist is no error.
func (cs Conversations) Delete(ctx context.Context, c Chat) error {
	if _, err := c.conversation(); err != nil {
		return err
	}
	return cs.agent.engine.Holdings.DeleteChat(ctx, c.address())
}

// conversation returns the key of the chat's conversation.
func (c Chat) conversation() (string, error) {
	return c.address().Conversation(), c.address().CheckWorkspace()
}

// shared returns the chat of a conversation, which in a group is no one member's.
func shared(address chat.Address) Chat {
	if address.GroupID != "" {
		address.UserID = ""
	}
	return Chat(address)
}
