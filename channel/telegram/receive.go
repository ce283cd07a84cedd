package telegram

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/errand/errand"
	"github.com/errand/errand/channel"
)

var (
	commandShape = regexp.MustCompile(`^(/\w+)(?:@(\w+))?`)
	mentionShape = regexp.MustCompile(`\B@(\w+)[,:]?`)
)

// receive stores updates in order. After an error they must be delivered again.
func (t *telegram) receive(ctx context.Context, updates ...*models.Update) (err error) {
	for _, update := range updates {
		switch {
		case update.Message != nil:
			err = t.receiveMessage(ctx, update.Message)
		case update.CallbackQuery != nil:
			err = t.receivePress(ctx, update.CallbackQuery)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *telegram) receiveMessage(ctx context.Context, m *models.Message) error {
	if m.MigrateFromChatID != 0 {
		return t.keepWorkspace(ctx, m)
	}
	if m.From == nil || m.From.IsBot && m.SenderChat == nil || m.IsAutomaticForward {
		return nil
	}
	in := t.content(m)
	if in.Text == "" && in.Files == nil && in.Unreadable == "" {
		return nil // somebody joined, a message was pinned, and the like
	}
	self, err := t.identity(ctx)
	if err != nil {
		return err
	}
	if !t.address(&in, m, self) {
		return nil
	}
	// Message ids count from 1 again when a new bot takes over the same chats.
	in.ID = fmt.Sprintf("%d:%d", self.ID, m.ID)
	from := *m.From
	if m.SenderChat != nil { // all anonymous senders share one From
		from = models.User{ID: m.SenderChat.ID, FirstName: m.SenderChat.Title}
	}
	return t.admit(ctx, in, from, m)
}

// admit hands over what from said in the chat of m.
func (t *telegram) admit(ctx context.Context, in channel.Incoming, from models.User, m *models.Message) error {
	in.UserID = strconv.FormatInt(from.ID, 10)
	in.UserName = strings.TrimSpace(from.FirstName + " " + from.LastName)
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

func (t *telegram) content(m *models.Message) (in channel.Incoming) {
	in.Text = strings.TrimSpace(cmp.Or(m.Text, m.Caption))
	switch {
	case m.Voice != nil, m.Audio != nil:
		in.Unreadable = "voice messages or audio"
	case m.Video != nil, m.VideoNote != nil, m.Animation != nil:
		in.Unreadable = "videos"
	case m.Sticker != nil:
		in.Unreadable = "stickers"
	case m.Poll != nil, m.Dice != nil, m.Story != nil, m.Checklist != nil, m.Game != nil, m.PaidMedia != nil, m.RichMessage != nil:
		in.Unreadable = "that kind of message"
	case m.Location != nil:
		in.Text = fmt.Sprintf("[Location: latitude %g, longitude %g]", m.Location.Latitude, m.Location.Longitude)
	case m.Contact != nil:
		in.Text = fmt.Sprintf("[Contact: %s %s, %s]", m.Contact.FirstName, m.Contact.LastName, m.Contact.PhoneNumber)
	case m.Document != nil:
		in.Files = append(in.Files, t.file(m.Document.FileID, m.Document.FileName, m.Document.MimeType, m.Document.FileSize))
	case len(m.Photo) > 0:
		largest := m.Photo[len(m.Photo)-1]
		in.Files = append(in.Files, t.file(largest.FileID, "photo.jpg", "image/jpeg", int64(largest.FileSize)))
	}
	return in
}

// address reports whether m is for the bot, and leaves in.Text as the agent
// should read it: without the bot's name in front, and after what it quotes.
func (t *telegram) address(in *channel.Incoming, m *models.Message, self *models.User) bool {
	quoted := m.ReplyToMessage
	if quoted != nil && quoted.ForumTopicCreated != nil { // every message of a topic "replies" to its start
		quoted = nil
	}
	toBot := quoted != nil && quoted.From != nil && quoted.From.ID == self.ID
	addressed := toBot || m.Chat.Type == models.ChatTypePrivate
	if m.ForwardOrigin != nil { // somebody else's words are never a command
		in.Text = strings.TrimSpace("[Forwarded]\n" + in.Text)
		return addressed
	}

	for _, at := range mentionShape.FindAllStringSubmatchIndex(in.Text, -1) {
		if strings.EqualFold(in.Text[at[2]:at[3]], self.Username) {
			if addressed = true; at[0] == 0 {
				in.Text = cmp.Or(strings.TrimSpace(in.Text[at[1]:]), in.Text)
			}
			break
		}
	}
	if command := commandShape.FindStringSubmatch(in.Text); command != nil {
		in.Text = command[1] + in.Text[len(command[0]):]
		if name := command[2]; name != "" {
			return strings.EqualFold(name, self.Username)
		}
		in.Overheard = !addressed
		return addressed || channel.IsCommand(t.agent, in.Text[1:])
	}

	var quote string
	if m.Quote != nil {
		quote = m.Quote.Text
	} else if quoted != nil && !toBot {
		quote = cmp.Or(quoted.Text, quoted.Caption)
	}
	if quote != "" {
		in.Text = "> " + strings.ReplaceAll(quote, "\n", "\n> ") + "\n\n" + in.Text
	}
	return addressed
}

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
