package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/errand/errand"
)

const day = 24 * time.Hour

const ticketPrompt = "You file the transcript of a support conversation as a ticket."

// A ticket is what the model makes of one day of a conversation.
type ticket struct {
	Topic       string `json:"topic" enum:"delivery,billing,other"`
	Order       string `json:"order,omitempty" jsonschema:"the order's number, if one is named"`
	NeedsPerson bool   `json:"needs_person" jsonschema:"whether the customer asked for a person"`
}

// everyNight writes the past day's tickets at midnight, UTC, and at the start, in case
// the program was down then. Any node may repeat that, so keep one of each ticket.
func everyNight(ctx context.Context, agent *errand.Agent, w io.Writer) {
	for ctx.Err() == nil {
		today := time.Now().Truncate(day)
		if err := writeTickets(ctx, agent, today.Add(-day), w); err != nil {
			slog.ErrorContext(ctx, "some tickets were not filed", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(today.Add(day))):
		}
	}
}

// writeTickets writes a line of JSON for each conversation of the day that begins at from.
func writeTickets(ctx context.Context, agent *errand.Agent, from time.Time, w io.Writer) error {
	// One conversation's failure does not keep the others from being filed.
	var failures error
	for c, err := range agent.Conversations().List(ctx, errand.ConversationQuery{}) { // the most recent first
		if err != nil || c.Updated.Before(from) {
			return errors.Join(failures, err)
		}
		failures = errors.Join(failures, writeTicket(ctx, agent, c.Chat, from, w))
	}
	return failures
}

func writeTicket(ctx context.Context, agent *errand.Agent, chat errand.Chat, from time.Time, w io.Writer) error {
	text, last, err := transcript(ctx, agent, chat, from)
	if err != nil || text == "" {
		return err
	}
	t, err := errand.AskFor[ticket](ctx, agent, errand.Message{
		ID:         "ticket " + string(last), // so that one transcript is paid for once, whoever asks again
		Platform:   chat.Platform,
		UserID:     chat.UserID, // so that the answer is erased with the customer
		ChatID:     chat.ChatID,
		Standalone: true,
		Text:       text,
	})
	if err != nil {
		return fmt.Errorf("the ticket of %s: %w", chat.UserID, err)
	}
	return json.NewEncoder(w).Encode(struct {
		Day      string `json:"day"`
		Customer string `json:"customer"`
		Chat     string `json:"chat"`
		ticket
	}{from.UTC().Format(time.DateOnly), chat.UserID, chat.ChatID, t})
}

// transcript returns what the customer, the agent and staff said in a day, and the place of the last of it.
func transcript(ctx context.Context, agent *errand.Agent, chat errand.Chat, from time.Time) (text string, last errand.Cursor, _ error) {
	for e, err := range agent.Conversations().Backward(ctx, chat, "") {
		if err != nil || e.At.Before(from) {
			return text, last, err
		}
		if e.Kind == errand.EventAnswer {
			e.Author = errand.AuthorAgent
		}
		if e.Author == "" || e.Text == "" || !e.At.Before(from.Add(day)) {
			continue
		}
		if last == "" {
			last = e.Cursor
		}
		text = fmt.Sprintf("%s: %q\n", e.Author, e.Text) + text
	}
	return text, last, nil
}
