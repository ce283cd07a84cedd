package telegram

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/errand/errand"
	"github.com/errand/errand/channel"
)

// receive stores one chat's updates in order. After an error they must be delivered again.
func (t *telegram) receive(ctx context.Context, updates ...*models.Update) (err error) {
	for i, update := range updates {
		switch {
		case update.Message != nil:
			err = t.receiveMessage(ctx, update.Message, i+1 < len(updates) && isComment(update.Message, updates[i+1].Message))
		case update.CallbackQuery != nil:
			err = t.receivePress(ctx, update.CallbackQuery)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isComment reports whether m was written to go with next, a forward. Telegram
// sends the comment first, and does not mark it.
func isComment(m, next *models.Message) bool {
	return next != nil && next.ForwardOrigin != nil && m.Chat.Type == models.ChatTypePrivate && next.Date-m.Date <= 1
}

func (t *telegram) receiveMessage(ctx context.Context, m *models.Message, comment bool) error {
	if m.MigrateFromChatID != 0 {
		return t.keepWorkspace(ctx, m)
	}
	if m.From == nil || m.From.IsBot && m.SenderChat == nil || m.IsAutomaticForward {
		return nil
	}
	self, err := t.identity(ctx)
	if err != nil {
		return err
	}
	p := t.read(m, self)
	p.More = p.More || comment
	standsAlone := p.command || p.Opening || !t.gate.Allows(strconv.FormatInt(sender(m).ID, 10))
	switch {
	case p.Text == "" && p.Files == nil && p.Unreadable == "":
		return nil // somebody joined, a message was pinned, and the like
	case standsAlone && !p.addressed:
		return nil
	case standsAlone, m.Chat.Type == models.ChatTypePrivate && repliedTo(m) == nil && m.Quote == nil:
		return t.admit(ctx, p.Incoming, sender(m), m)
	}
	return t.receivePart(ctx, p, m, self)
}

// receivePart takes a message that may depend on its neighbours: on them
// addressing the bot, or having quoted what they all reply to.
//
// Parts may reach two nodes at once. Each writes its own note before it reads
// the other's, so at least one of them sees both.
func (t *telegram) receivePart(ctx context.Context, p part, m *models.Message, self *models.User) error {
	s := t.seriesOf(m)
	follows, err := s.follows(ctx)
	if err == nil && !follows && !p.addressed && s.hasMore() {
		if err := s.hold(ctx, p); err != nil {
			return err
		}
		follows, err = s.follows(ctx)
	}
	if err != nil || !follows && !p.addressed {
		return err
	}
	if s.hasMore() {
		if err := s.open(ctx, follows); err != nil {
			return err
		}
	}
	if !follows {
		if err := s.release(ctx, self); err != nil {
			return err
		}
		t.quote(&p, m, self)
	}
	if err := t.admit(ctx, p.Incoming, sender(m), m); err != nil || !follows || s.hasMore() {
		return err
	}
	return s.close(ctx)
}

// admit hands over what from said in the chat of m.
func (t *telegram) admit(ctx context.Context, in channel.Incoming, from models.User, m *models.Message) error {
	in.UserID = strconv.FormatInt(from.ID, 10)
	in.UserName = nameOf(from)
	in.ChatID = strconv.FormatInt(m.Chat.ID, 10)
	if m.Chat.Type != models.ChatTypePrivate {
		former, _, err := t.agent.State().Get(ctx, formerIDKey(m.Chat.ID))
		if err != nil {
			return err
		}
		in.GroupID = cmp.Or(former, in.ChatID)
	}
	if m.IsTopicMessage {
		in.ChatID += "/" + strconv.Itoa(m.MessageThreadID)
	}
	return t.gate.Receive(ctx, in)
}

// keepWorkspace lets a group keep its memory and tasks when it becomes a
// supergroup, which gives it a new id.
func (t *telegram) keepWorkspace(ctx context.Context, m *models.Message) error {
	return t.agent.State().Set(ctx, formerIDKey(m.Chat.ID), strconv.FormatInt(m.MigrateFromChatID, 10))
}

func formerIDKey(chat int64) string { return fmt.Sprintf("errand/telegram/former/%d", chat) }

func (t *telegram) receivePress(ctx context.Context, press *models.CallbackQuery) error {
	m := press.Message.Message
	if old := press.Message.InaccessibleMessage; old != nil {
		m = &models.Message{ID: old.MessageID, Chat: old.Chat}
	}
	if m == nil || !channel.IsButton(press.Data) {
		return nil
	}
	in := channel.Incoming{Message: errand.Message{ID: "press:" + press.ID, Text: press.Data}}
	if err := t.admit(ctx, in, press.From, m); err != nil {
		return err
	}
	// The decision is stored, so what follows is for looks and may fail. In a
	// group the buttons stay, since the presser may not be the one entitled.
	_, _ = t.api.AnswerCallbackQuery(ctx, &bot.AnswerCallbackQueryParams{CallbackQueryID: press.ID})
	if m.Chat.Type == models.ChatTypePrivate {
		_, _ = t.api.EditMessageReplyMarkup(ctx, &bot.EditMessageReplyMarkupParams{ChatID: m.Chat.ID, MessageID: m.ID})
	}
	return nil
}
