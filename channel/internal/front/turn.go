package front

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/errand/errand"
)

// A Cause is what starts or joins one or more turns, such as a message.
type Cause struct {
	// Do makes it happen, and must be safe to repeat.
	Do func() error
	// Count is how many events record it, and Is picks them.
	Count int
	Is    func(errand.Event) bool
	// Again reports whether it may have happened before.
	Again func() (bool, error)
	// Delegated says that its events come only when a sub-agent reports.
	Delegated bool
}

// Turns makes a cause happen, and returns the events from its first to the end
// of the turn of its last. A cause that is repeated gets the same events.
func (s *Server) Turns(ctx context.Context, chat errand.Chat, c Cause) (Events, error) {
	after, err := s.Agent.Conversations().Latest(ctx, chat) // ahead of Again, so that one of them sees a twin request
	if err != nil {
		return nil, err
	}
	again, err := c.Again()
	if again && err == nil {
		after, err = s.before(ctx, chat, c, after)
	}
	if err != nil {
		return nil, err
	}
	var until time.Time
	if c.Delegated {
		until = time.Now().Add(reportPatience)
	}
	events := s.follow(ctx, chat, after, until)
	if err := c.Do(); err != nil {
		return nil, err
	}
	seen, is, count := 0, c.Is, c.Count // and nothing more of c, which may hold an upload
	return func(yield func(errand.Event, error) bool) {
		for e, err := range events {
			if is(e) {
				seen++
			}
			ours := seen > 0 || e.Kind == ""
			if ours && !yield(e, err) || seen >= count && e.Kind == errand.EventEnd {
				return
			}
		}
	}, nil
}

// before returns the cursor ahead of a cause's first event, or otherwise if it has none yet.
func (s *Server) before(ctx context.Context, chat errand.Chat, c Cause, otherwise errand.Cursor) (errand.Cursor, error) {
	after, read, seen, follows := otherwise, 0, 0, false
	for e, err := range s.Agent.Conversations().Backward(ctx, chat, "") {
		if follows {
			after = e.Cursor
		}
		read++
		if err != nil || seen == c.Count || read > lookBack {
			return after, err
		}
		follows = c.Is(e)
		if follows {
			after, seen = "", seen+1
		}
	}
	return after, nil
}

var commandLike = regexp.MustCompile(`^\s*/\w+(\s|$)`)

// IsCommand reports whether a message may be a slash command.
func IsCommand(m errand.Message) bool {
	return len(m.Attachments) == 0 && commandLike.MatchString(m.Text)
}

// Say hands a message over, and returns the events of its answer. It knows a
// repeat of a recent message by itself; old says that it may repeat an earlier one.
func (s *Server) Say(ctx context.Context, m errand.Message, old bool) (Events, error) {
	if IsCommand(m) {
		return s.command(ctx, m)
	}
	id := m.ID
	return s.Turns(ctx, m.Chat(), Cause{
		Do: func() error { return s.Agent.HandleMessage(ctx, m) }, Count: 1,
		Again: func() (bool, error) {
			recent, err := s.Agent.ReadFeed(ctx, m.Chat(), errand.FeedQuery{})
			return old || slices.ContainsFunc(recent, func(item errand.FeedItem) bool { return item.Key == id }), err
		},
		Is: func(e errand.Event) bool { return e.Kind == errand.EventMessage && e.MessageID == id },
	})
}

// command makes events of a command's reply, which is not in the record.
func (s *Server) command(ctx context.Context, m errand.Message) (Events, error) {
	text, err := s.Agent.Ask(ctx, m)
	if ended, ok := errors.AsType[*errand.RunError](err); ok {
		text = ended.Notice
	} else if err != nil {
		return nil, err
	}
	return Said(m.ID, text), nil
}

// Said returns the events of a turn that answered a message with a text.
func Said(messageID, text string) Events {
	return func(yield func(errand.Event, error) bool) {
		_ = yield(errand.Event{Kind: errand.EventMessage, Author: errand.AuthorUser, MessageID: messageID}, nil) &&
			yield(errand.Event{Kind: errand.EventAnswer, Step: 1, Text: text}, nil) &&
			yield(errand.Event{Kind: errand.EventEnd, Text: text}, nil)
	}
}
