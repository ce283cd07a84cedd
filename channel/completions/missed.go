package completions

import (
	"context"
	"slices"

	"github.com/errand/errand"
	"github.com/errand/errand/channel/internal/front"
)

// mostMissed bounds one answer, as after a month of hourly reminders.
const mostMissed = 100

// missed returns what the agent sent between the user's last turn and the one that
// their message begins, such as a reminder. A client hears nothing but the answers to its requests.
func (s server) missed(ctx context.Context, chat errand.Chat, message errand.Event) ([]errand.FeedItem, error) {
	asked, ended, err := s.lastTurn(ctx, chat, message.Cursor)
	if err != nil || asked.Turn == message.Turn {
		return nil, err
	}
	var missed []errand.FeedItem
	for item, err := range front.FeedBackward(ctx, s.Agent, chat) {
		if err != nil {
			return nil, err
		}
		if item.Key == asked.Turn || item.Key == asked.MessageID || item.At.Before(ended.At) || len(missed) == mostMissed {
			break
		}
		switch {
		case item.Key == message.Turn: // what follows it is not this request's
			missed = nil
		case item.From != "", item.At.After(message.At), front.IsAside(item) && item.At.Equal(message.At): // which comes with the turn
		default:
			missed = append(missed, item)
		}
	}
	slices.Reverse(missed)
	return missed, nil
}

// lastTurn returns the user's last message before a cursor, and the last event of its turn. Both are zero if there is none.
func (s server) lastTurn(ctx context.Context, chat errand.Chat, before errand.Cursor) (asked, ended errand.Event, err error) {
	for e, err := range s.Agent.Conversations().Backward(ctx, chat, before) {
		if e.Turn != ended.Turn {
			ended = e
		}
		if err != nil || e.Kind == errand.EventMessage && e.Author == errand.AuthorUser {
			return e, ended, err
		}
	}
	return errand.Event{}, errand.Event{}, nil
}
