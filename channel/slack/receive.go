package slack

import (
	"cmp"
	"context"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	slackapi "github.com/slack-go/slack"

	"github.com/errand/errand"
	"github.com/errand/errand/channel"
)

// followFor is how long after its last message a thread still needs no mention.
const followFor = 30 * 24 * time.Hour

var (
	reference = regexp.MustCompile(`<([^<>|]+)(?:\|([^<>]*))?>`)
	unescapes = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
)

func (s *slack) receive(ctx context.Context, p payload) error {
	switch {
	case p.Type == "block_actions":
		return s.receivePress(ctx, p)
	case p.Event.Type == "message", p.Event.Type == "app_mention":
		// A mention comes as both kinds at once, and a slow event comes again.
		_, err, _ := s.receiving.Do(p.Event.Channel+" "+p.Event.TS, func() (any, error) {
			return nil, s.receiveMessage(ctx, p.Event)
		})
		return err
	}
	return nil
}

func (s *slack) receiveMessage(ctx context.Context, e event) error {
	self, err := s.identity(ctx)
	if err != nil || !e.fromPerson(self) {
		return err
	}
	to, mention := target{e.Channel, e.ThreadTS}, "<@"+self+">"
	in := channel.Incoming{Message: errand.Message{ID: e.TS, Text: s.readText(e.Text, mention)}}
	if !to.isDirect() {
		to.thread = cmp.Or(e.ThreadTS, e.TS)
		in.Overheard = !strings.Contains(e.Text, mention)
		if forBot, err := s.follow(ctx, e, to, self, !in.Overheard); err != nil || !forBot {
			return err
		}
	}
	for _, file := range e.Files {
		if kind, _, _ := strings.Cut(file.Mimetype, "/"); kind == "audio" || kind == "video" {
			in.Unreadable = "audio or video"
		}
		in.Files = append(in.Files, channel.File{
			Name: file.Name, ContentType: file.Mimetype, Size: file.Size,
			Download: func(ctx context.Context, w io.Writer) error { return s.api.GetFileContext(ctx, file.URL, w) },
		})
	}
	return s.admit(ctx, in, e.User, to)
}

// follow reports whether a channel's message is for the bot. Besides mentions,
// those are the replies in a thread that began with the bot or with a mention
// of it, unless they begin with somebody else's name.
func (s *slack) follow(ctx context.Context, e event, to target, self string, mentioned bool) (bool, error) {
	key, starts := "errand/slack/thread/"+to.chatID(), to.thread == e.TS
	if !s.gate.Allows(e.User) || !mentioned && (starts || strings.HasPrefix(e.Text, "<@")) {
		return mentioned, nil
	}
	if !starts && e.ParentUser != self {
		if _, followed, err := s.agent.State().Get(ctx, key); err != nil || !followed {
			return mentioned, err
		}
	}
	return true, s.agent.State().SetFor(ctx, key, "1", followFor)
}

// readText turns Slack's text into what was typed, without the bot's name in
// front. Slack's client keeps "/stop" to itself, so "!stop" stands for it.
func (s *slack) readText(text, mention string) string {
	if rest, ok := strings.CutPrefix(strings.TrimSpace(text), mention); ok {
		text = cmp.Or(strings.TrimLeft(rest, ",: \u00A0\n"), text)
	}
	text = reference.ReplaceAllStringFunc(text, func(match string) string {
		address, label, _ := strings.Cut(match[1:len(match)-1], "|")
		switch sign := address[:min(1, len(address))]; {
		case sign == "@", sign == "#":
			return sign + cmp.Or(label, address[1:])
		case sign == "!":
			return cmp.Or(label, "@"+address[1:])
		case label == "":
			return address
		case label == address, strings.HasSuffix(address, "://"+label), strings.HasSuffix(address, ":"+label):
			return label // Slack made the link of what was typed
		}
		return label + " (" + address + ")"
	})
	text = strings.TrimSpace(unescapes.Replace(text))
	if rest, ok := strings.CutPrefix(text, "!"); ok && !strings.HasPrefix(rest, " ") && channel.IsCommand(s.agent, rest) {
		return "/" + rest
	}
	return text
}

// admit hands over what user said in a chat.
func (s *slack) admit(ctx context.Context, in channel.Incoming, user string, to target) error {
	in.UserID, in.ChatID = user, to.chatID()
	if !to.isDirect() {
		in.GroupID = to.channel
	}
	if s.gate.Allows(user) {
		profile := s.profile(ctx, user)
		in.UserName, in.Timezone = profile.name, profile.zone
	}
	return s.gate.Receive(ctx, in)
}

func (s *slack) receivePress(ctx context.Context, p payload) error {
	if len(p.Actions) == 0 || p.User.ID == "" || !channel.IsButton(p.Actions[0].Value) {
		return nil
	}
	to := target{p.Channel.ID, p.Message.ThreadTS}
	if to.thread == p.Message.TS { // it was posted outside a thread, and has replies now
		to.thread = ""
	}
	press := errand.Message{ID: "press:" + p.User.ID + ":" + p.Actions[0].TS, Text: p.Actions[0].Value}
	if err := s.admit(ctx, channel.Incoming{Message: press}, p.User.ID, to); err != nil || !to.isDirect() {
		return err // in a channel the buttons stay, since the presser may not be the one entitled
	}
	// The decision is stored, so removing the buttons is for looks and may fail.
	ctx, cancel := context.WithTimeout(ctx, beforeAck)
	defer cancel()
	blocks := slices.DeleteFunc(p.Message.Blocks.BlockSet, func(b slackapi.Block) bool { return b.BlockType() == slackapi.MBTAction })
	_, _, _, _ = s.api.UpdateMessageContext(ctx, to.channel, p.Message.TS, message(p.Message.Text, blocks))
	return nil
}
