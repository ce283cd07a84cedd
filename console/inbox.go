package console

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strings"

	"github.com/errand/errand"
)

// A takeover is a conversation that staff have or are asked to take, with its latest message.
type takeover struct {
	errand.Takeover
	Last errand.Event
}

// Waiting reports whether the user has had no reply from staff.
func (t takeover) Waiting() bool { return t.Last.Author != errand.AuthorStaff }

// takeovers yields the conversations that want a person, and then those that have one.
func (v *visit) takeovers() iter.Seq2[errand.Takeover, error] {
	return func(yield func(errand.Takeover, error) bool) {
		for _, list := range []iter.Seq2[errand.Takeover, error]{v.agent.Staff().Requested(v.ctx), v.agent.Staff().Taken(v.ctx)} {
			for t, err := range list {
				if !yield(t, err) {
					return
				}
			}
		}
	}
}

func (v *visit) inbox() (any, error) {
	list, err := counted(v, v.takeovers())
	if err != nil {
		return nil, err
	}
	rows := make([]takeover, len(list))
	for i, t := range list {
		rows[i].Takeover = t
		rows[i].Last, err = v.lastMessage(t.Chat)
		if err != nil {
			return nil, err
		}
	}
	return maskEach(v, rows, func(t takeover) (errand.Chat, []errand.ToolCall) { return t.Chat, nil })
}

// lastMessage returns the latest that the user or staff wrote, or the zero event.
func (v *visit) lastMessage(chat errand.Chat) (errand.Event, error) {
	for e, err := range v.agent.Conversations().Backward(v.ctx, chat, "") {
		if err != nil || e.Author == errand.AuthorUser || e.Author == errand.AuthorStaff {
			return e, err
		}
	}
	return errand.Event{}, nil
}

func (v *visit) takeOver(chat errand.Chat, _ url.Values) error {
	return v.agent.Staff().TakeOver(v.ctx, chat, v.operator)
}

func (v *visit) handBack(chat errand.Chat, _ url.Values) error {
	return v.agent.Staff().HandBack(v.ctx, chat)
}

// reply sends a form's text once, however often the form is sent.
func (v *visit) reply(chat errand.Chat, fields url.Values) error {
	text := strings.TrimSpace(strings.ReplaceAll(fields.Get("text"), "\r\n", "\n"))
	if text == "" {
		return &problem{http.StatusBadRequest, "The reply is empty, so nothing was sent."}
	}
	// The browser's Back button can bring a used form back, for another text.
	once := fmt.Sprintf("%s %x", fields.Get("once"), sha256.Sum256([]byte(text)))
	err := v.agent.Staff().ReplyOnce(v.ctx, chat, v.operator, once, text)
	if over, ok := errors.AsType[*errand.LimitError](err); ok {
		return &problem{http.StatusBadRequest, "Nothing was sent: the reply is " + over.Error() + "."}
	} else if errors.Is(err, errand.ErrUnknownPlatform) {
		return &problem{http.StatusConflict, "Nothing was sent: this chat's platform has no messenger."}
	}
	return err
}
