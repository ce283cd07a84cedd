package telegram

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-telegram/bot/models"

	"github.com/errand/errand/channel"
	"github.com/errand/errand/channel/internal/rich"
)

var (
	commandShape = regexp.MustCompile(`^(/\w+)(?:@(\w+))?`)
	mentionShape = regexp.MustCompile(`\B@(\w+)[,:]?`)
	// The Start button sends this, with the parameter of the link that led to the bot.
	startShape = regexp.MustCompile(`(?i)^/start(?: [\w-]{1,64})?$`)
)

// A part is one of Telegram's messages, read. Several may make up what a user sent.
type part struct {
	channel.Incoming
	addressed bool // to the bot, by itself
	command   bool
}

// messageID has the bot's id too, as Telegram's count from 1 again when a new bot takes over the same chats.
func messageID(self *models.User, id int) string { return fmt.Sprintf("%d:%d", self.ID, id) }

// read returns what m says, without the bot's name in front, and whom it is for.
func (t *telegram) read(m *models.Message, self *models.User) (p part) {
	p.ID = messageID(self, m.ID)
	p.Text, p.Files = textOf(m), t.filesOf(m)
	p.More = m.MediaGroupID != "" || m.ForwardOrigin != nil || mayBeCut(m)
	if p.Text == "" && p.Files == nil {
		p.Unreadable = opaque(m)
	}
	p.addressed = m.Chat.Type == models.ChatTypePrivate || isFrom(repliedTo(m), self)
	if m.ForwardOrigin != nil { // somebody else's words are never a mention or a command
		p.Text = rich.Join("\n", rich.Heading("Forwarded", "from", author(m)), p.Text)
		return p
	}

	for _, at := range mentionShape.FindAllStringSubmatchIndex(p.Text, -1) {
		if strings.EqualFold(p.Text[at[2]:at[3]], self.Username) {
			p.addressed = true
			if at[0] == 0 {
				p.Text = cmp.Or(strings.TrimSpace(p.Text[at[1]:]), p.Text)
			}
			break
		}
	}
	if command := commandShape.FindStringSubmatch(p.Text); command != nil {
		p.Text = command[1] + p.Text[len(command[0]):]
		p.command = channel.IsCommand(t.agent, p.Text[1:])
		p.Opening = !p.command && startShape.MatchString(p.Text)
		if name := command[2]; name != "" {
			p.addressed = strings.EqualFold(name, self.Username)
		} else if p.command && !p.addressed {
			p.addressed, p.Overheard = true, true
		}
	}
	return p
}

// quote puts what m replies to in front of p, with its file.
func (t *telegram) quote(p *part, m *models.Message, self *models.User) {
	if commandShape.MatchString(p.Text) { // it may be a command that no menu lists
		return
	}
	var text, name string
	if earlier := repliedTo(m); earlier != nil {
		text, name = textOf(earlier), author(earlier)
		p.Files = append(t.filesOf(earlier), p.Files...)
		if isFrom(earlier, self) {
			name = "you"
		}
		if f, found := fileOf(earlier); found {
			text = rich.Join("\n", "[File: "+f.Name+"]", text)
		}
	}
	if m.Quote != nil { // the passage that the sender picked
		text = cmp.Or(withLinks(m.Quote.Text, m.Quote.Entities), text)
	}
	if text != "" {
		p.Text = strings.TrimSpace(rich.Heading("In reply", "to", name) + "\n" + rich.Quote(text) + "\n\n" + p.Text)
	}
}

func (t *telegram) filesOf(m *models.Message) []channel.File {
	if f, found := fileOf(m); found {
		return []channel.File{t.remote(f)}
	}
	return nil
}

func isFrom(m *models.Message, user *models.User) bool {
	return m != nil && m.From != nil && m.From.ID == user.ID
}
