package errand

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/base/guard"
	"github.com/errand/errand/internal/deliver"
	"github.com/errand/errand/internal/workspace/files"
)

// Feed is the messenger of a platform that keeps no history itself, such as a
// web page. Both sides of its chats are stored, in the commits that accept a
// message and end a turn. Read them with [Agent.ReadFeed] and [Agent.WatchFeed].
var Feed Messenger = feedMessenger{}

type feedMessenger struct{}

func (feedMessenger) Send(context.Context, Reply) error {
	return Permanent(errors.New("errand: Feed works only as the messenger itself, not within another"))
}

// A FeedItem is one message in a chat's feed.
type FeedItem struct {
	// Seq counts up by one. After a reset it jumps, and the earlier items are gone.
	Seq int64
	At  time.Time
	// From is the sender's user id, or "" for the agent.
	From string
	// Key is the ID of a user's message, or the key of a reply, which its partials had too.
	Key   string
	Text  string
	Files []FeedFile
	// These are as in [Reply].
	Approval  string
	Scheduled bool
	Staff     bool
	Failed    bool
	Confirm   string
	// Fresh marks the item with which the conversation starts again, after /new.
	Fresh bool
	// Aside marks a text that is not among the conversation's events, such as one from [Agent.Send] or from a tool.
	Aside bool
}

// A FeedFile is an attachment or a document. Path is its place in [Files].
type FeedFile struct {
	Name, Path, ContentType string
	Size                    int
}

func feedFile(r files.Ref) FeedFile { return FeedFile{r.Name, r.Path, r.ContentType, r.Size} }

// A FeedQuery picks the first items above After, or else the last ones below
// Before. With neither, it picks the latest.
type FeedQuery struct {
	After, Before int64
	Limit         int // the default is 50, and the most 500
}

// FeedNews is what a watcher hears. The zero value says that there are new items.
type FeedNews struct {
	// Erased says that the items so far are gone.
	Erased  bool
	Typing  bool
	Partial *Partial
}

// ReadFeed returns some of a chat's items, the oldest first.
func (a *Agent) ReadFeed(ctx context.Context, c Chat, q FeedQuery) ([]FeedItem, error) {
	if _, err := c.workspace(); err != nil {
		return nil, err
	}
	read, from := a.engine.Feeds.After, q.After
	if q.After == 0 {
		read, from = a.engine.Feeds.Before, cmp.Or(q.Before, math.MaxInt64)
	}
	items, err := read(ctx, c.address().Conversation(), from, min(cmp.Or(max(q.Limit, 0), 50), 500))
	return convert(items, func(i deliver.FeedItem) FeedItem {
		return FeedItem{
			Seq: i.Seq, At: i.At, From: i.From, Key: i.Key, Text: i.Text, Approval: i.Approval, Scheduled: i.Scheduled, Staff: i.Staff, Failed: i.Failed,
			Confirm: i.Confirm, Fresh: i.Fresh, Aside: i.Aside,
			Files: convert(i.Files, feedFile),
		}
	}), err
}

// WatchFeed calls hear with the news of a chat, from any node, until stop is
// called. The calls come one at a time, on a goroutine of their own: hear may
// block, call the agent, or call stop, which does not wait for a call that has
// begun. A watcher that falls far behind hears only the latest news of each kind.
// News between nodes can be lost, so read the feed now and then as well.
func (a *Agent) WatchFeed(c Chat, hear func(FeedNews)) (stop func()) {
	return a.engine.Feeds.Watch(c.address(), func(n deliver.FeedNews) {
		news := FeedNews{Erased: n.Erased, Typing: n.Typing}
		if n.Key != "" {
			news.Partial = &Partial{Chat: c, Key: n.Key, Text: n.Text, Step: n.Step}
		}
		if err := guard.Call(func() error { hear(news); return nil }); err != nil {
			a.engine.Logger.Error("errand: the watcher of a feed failed", guard.Attr(err))
		}
	})
}

func (a *Agent) feedRoute() deliver.Route {
	feeds := a.engine.Feeds
	return deliver.Route{
		Feed: true,
		Typing: func(_ context.Context, to chat.Address) error {
			feeds.Tell(to, deliver.FeedNews{Typing: true})
			return nil
		},
		Partial: func(_ context.Context, to chat.Address, key string, p deliver.Partial) error {
			if !p.Final { // the item itself follows, and may overtake this
				feeds.Tell(to, deliver.FeedNews{Key: key, Text: p.Text, Step: p.Step})
			}
			return nil
		},
	}
}
