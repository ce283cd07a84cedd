package errand

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"time"

	"github.com/errand/errand/internal/builtin/memory"
	"github.com/errand/errand/internal/journal/search"
)

const (
	defaultHits = 10
	maxHits     = 100
)

// A SearchQuery is what [Conversations.Search] looks for.
type SearchQuery struct {
	// In is the chat whose conversation is searched, from its last /new on.
	In Chat
	// AllChats searches all of that chat's workspace instead, and what came before /new.
	AllChats bool
	// Text is any text. It has no syntax, and a hit need not hold all of its words.
	Text string
	// Limit is the most hits, up to 100. The default is 10.
	Limit int
}

// A Hit is a message, an answer or a tool's result that a search has found. The workspace's secrets are masked in it.
type Hit struct {
	// Chat has no UserID in a group.
	Chat Chat
	Turn string
	At   time.Time
	// A result has a Tool, and any other hit an Author. Speaker is the id of a group's member, or of the staff.
	Tool    string
	Author  Author
	Speaker string
	// Excerpt is the passage of Text that fits the query best. Text includes that of Files.
	Excerpt, Text string
	Files         []FeedFile
}

// Search finds what was said, fetched or attached, as the tool memory_search does, also
// while that is off. The best hit comes first.
func (cs Conversations) Search(ctx context.Context, q SearchQuery) ([]Hit, error) {
	workspace, err := q.In.workspace()
	if err != nil {
		return nil, err
	}
	if q.Limit < 0 || q.Limit > maxHits {
		return nil, fmt.Errorf("%w: Limit is %d, and must be from 0 to %d", fs.ErrInvalid, q.Limit, maxHits)
	}
	index := cs.agent.searchIndex()
	hits, err := index.Search(ctx, search.Query{
		Scope: search.Scope{Workspace: workspace, Conversation: q.In.address().Conversation(), Wide: q.AllChats},
		Text:  q.Text, Limit: cmp.Or(q.Limit, defaultHits),
		Masker: func() (func(string) string, error) { return memory.Masker(ctx, index.Store, workspace, nil) },
	})
	return convert(hits, hitOf), err
}

func hitOf(h search.Hit) Hit {
	hit := Hit{Chat: shared(h.Chat), Turn: h.Turn, At: h.At, Tool: h.Tool, Speaker: h.Speaker, Excerpt: h.Excerpt, Text: h.Text, Files: convert(h.Files, feedFile)}
	if h.Tool == "" {
		hit.Author = cmp.Or(Author(h.Author), AuthorUser)
	}
	return hit
}

func (a *Agent) searchIndex() *search.Index {
	return &search.Index{Store: a.engine.Store, Files: a.engine.Files}
}

func (a *Agent) recall(cfg *Config) *memory.Recall {
	return &memory.Recall{Index: a.searchIndex(), Wide: cfg.SearchAllChats, MaxBytes: cfg.Limits.ToolResultBytes}
}
