// Package deliver takes what the agent did to the program: replies to messengers,
// and events to hooks. Each is queued by the commit that causes it, and arrives
// at least once, with a stable key, in order within its conversation. Partials and
// the news of feeds are not stored, and may be lost.
package deliver

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/base/guard"
	"github.com/errand/errand/internal/base/telemetry"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/store/codec"
	"github.com/errand/errand/internal/workspace/files"
	"github.com/errand/errand/model"
)

// A Letter is a reply or a document.
type Letter struct {
	To       chat.Address `json:"to"`
	Key      string       `json:"-"` // the default is random
	Text     string       `json:"text,omitempty"`
	Approval string       `json:"approval,omitempty"`
	Staff    bool         `json:"staff,omitzero"`    // a person wrote it
	Failed   bool         `json:"failed,omitzero"`   // it ends a turn that failed
	Fresh    bool         `json:"fresh,omitzero"`    // the conversation starts again with it
	Confirm  string       `json:"confirm,omitempty"` // the command that confirms what it asks
	// Aside says that Text is not in the log, although the letter has a Key. Without a Key, only a request's and staff's are.
	Aside bool `json:"-"`

	Filename    string `json:"filename,omitempty"`
	ContentType string `json:"type,omitempty"`
	Content     []byte `json:"-"`

	Task  string `json:"task,omitempty"` // the task whose firing wrote it
	Trace string `json:"trace,omitempty"`
	// Scheduled tells the route that nobody is waiting for the letter.
	Scheduled bool `json:"-"`
}

// A Route is the way to one platform. What the platform lacks is nil.
type Route struct {
	// Feed has the platform's letters kept in the store instead of sent.
	Feed     bool
	Reply    func(context.Context, *Letter) error
	Document func(context.Context, *Letter) error
	Typing   func(context.Context, chat.Address) error
	Partial  func(ctx context.Context, to chat.Address, key string, p Partial) error
	Split    func(text string) []string
}

// An Outbox queues and delivers letters.
type Outbox struct {
	Routes    map[string]Route // by platform
	Store     *store.Store
	Lanes     *queue.Lanes
	Feeds     *Feeds
	Files     *files.Files
	Streams   *Streams
	Telemetry *telemetry.Telemetry
	Logger    *slog.Logger
	// GiveUp adds to w what follows when a task's letter cannot be delivered.
	GiveUp func(w *store.Write, workspace, task string)

	hangs hangs
}

// Route returns the way to a platform.
func (o *Outbox) Route(platform string) (Route, error) {
	route, ok := o.Routes[platform]
	if !ok && platform == "" {
		return route, fmt.Errorf("%w: set Platform to the name of a messenger, or use Ask", errandtype.ErrUnknownPlatform)
	} else if !ok {
		return route, fmt.Errorf("%w %q: it is in neither Config.Messengers nor Config.Channels", errandtype.ErrUnknownPlatform, platform)
	}
	return route, nil
}

// Reply adds to w the statements that queue a letter's text. A chat of no
// platform, which only Ask can have, gets nothing. One whose platform has no
// route gets the letter when a deploy brings the route back.
func (o *Outbox) Reply(w *store.Write, letter Letter) {
	route, ok := o.Routes[letter.To.Platform]
	if !ok && letter.To.Platform == "" {
		return
	}
	aside := letter.Aside || letter.Key == "" && letter.Approval == "" && !letter.Staff
	if letter.Key == "" {
		letter.Key = rand.Text()
	}
	if route.Feed {
		o.Feeds.Append(w, letter.To, FeedItem{Key: letter.Key, Text: letter.Text, Approval: letter.Approval, Staff: letter.Staff, Failed: letter.Failed, Fresh: letter.Fresh, Confirm: letter.Confirm, Aside: aside, Scheduled: letter.Task != ""})
		return
	}
	pieces := o.split(route, letter.Text)
	for i, text := range pieces {
		piece := letter
		piece.Text = text
		if i > 0 {
			piece.Key = fmt.Sprint(letter.Key, "-", i+1)
		}
		if i < len(pieces)-1 {
			piece.Approval, piece.Confirm = "", ""
		}
		o.push(w, &piece)
	}
}

func (o *Outbox) split(route Route, text string) (pieces []string) {
	if route.Split != nil {
		if err := guard.Call(func() error { pieces = route.Split(text); return nil }); err != nil {
			o.Logger.Error("errand: a messenger could not split a reply", guard.Attr(err))
		}
	}
	if len(pieces) == 0 {
		return []string{text}
	}
	return pieces
}

// Document adds to w the statements that queue a letter's file. The letter
// holds a copy, so it arrives as it was even if the file is then replaced.
func (o *Outbox) Document(ctx context.Context, w *store.Write, letter Letter) error {
	route := o.Routes[letter.To.Platform]
	if !route.Feed && route.Document == nil {
		return errandtype.ErrNoDocuments
	}
	if err := errors.Join(files.CheckName(letter.Filename), o.Files.CheckSize(letter.Content)); err != nil {
		return err
	}
	letter.Key = cmp.Or(letter.Key, rand.Text())
	if letter.ContentType == "" {
		letter.ContentType = files.DetectType(letter.Filename, letter.Content)
	}
	if !route.Feed {
		o.push(w, &letter)
		return nil
	}
	ref, err := o.Files.Attach(ctx, w, model.Attachment{Name: letter.Filename, ContentType: letter.ContentType, Data: letter.Content})
	o.Feeds.Append(w, letter.To, FeedItem{Key: letter.Key, Files: []files.Ref{ref}, Scheduled: letter.Task != ""})
	return err
}

// laneOf is the key of a conversation's outbox. Format 1 had one for each ChatID
// of a platform. The user whose own id is the ChatID keeps that one.
func laneOf(to chat.Address) string {
	if to.GroupID == "" && to.ChatID == to.UserID {
		return formerLaneOf(to)
	}
	return queue.Outbox.Key(to.Conversation())
}

func formerLaneOf(to chat.Address) string { return queue.Outbox.Key(to.Destination()) }

// An inHand letter goes from its push straight to its worker.
type inHand struct {
	*Letter
	formerHolds int // 1 if older letters wait in the former lane
}

func (o *Outbox) push(w *store.Write, letter *Letter) {
	hand, key := &inHand{Letter: letter}, laneOf(letter.To)
	if former := formerLaneOf(letter.To); former != key {
		w.Add(queue.AnyOf(former, letter.To.Workspace()).To(&hand.formerHolds))
	}
	o.pushTo(w, key, hand)
}

func (o *Outbox) pushTo(w *store.Write, key string, hand *inHand) {
	o.Lanes.Push(w, key, &queue.Item{
		ID: hand.Key, Workspace: hand.To.Workspace(), Payload: codec.Encode(hand.Letter), Data: hand.Content, Hint: hand,
	}, queue.PushOptions{Room: chat.Plain(hand.To.Platform)})
}
