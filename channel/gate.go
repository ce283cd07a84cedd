package channel

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/errand/errand"
)

// Incoming is a message as a platform delivers it: UserID is the platform's id
// for the sender, and Platform may be left out.
type Incoming struct {
	errand.Message
	// Files become attachments, once the sender is admitted.
	Files []File
	// Unreadable names content that the agent cannot take, such as "stickers".
	// The sender is told so, and the message goes no further.
	Unreadable string
	// Opening marks what a platform sends when a user opens the chat, such as
	// Telegram's /start. The sender is greeted, and the message goes no further.
	Opening bool
	// Overheard marks a group message that may not be meant for the bot, so that
	// a stranger who wrote it is told nothing.
	Overheard bool
}

// A Gate hands a platform's messages to an agent, and explains to their senders
// the ones that it turns away.
type Gate struct {
	agent    *errand.Agent
	platform string
	access   Access
	allowed  map[string]bool
}

// NewGate checks access, and returns the gate for one platform.
func NewGate(agent *errand.Agent, platform string, access Access) (*Gate, error) {
	allowed, err := access.allowed(platform)
	if err != nil {
		return nil, err
	}
	return &Gate{agent: agent, platform: platform, access: access, allowed: allowed}, nil
}

// Allows reports whether the platform's id for a user passes Allow or Public.
func (g *Gate) Allows(id string) bool { return g.access.Public || g.allowed[strings.ToLower(id)] }

// Receive returns nil when the message is dealt with, whether stored or refused,
// and should be acknowledged. After an error the platform must deliver it again.
func (g *Gate) Receive(ctx context.Context, in Incoming) error {
	m, admitted, err := g.identify(ctx, in.Message)
	switch {
	case err != nil:
		return err
	case !admitted && in.Overheard:
		return nil
	case !admitted:
		return g.tellOnce(ctx, m, stranger(in.UserID), time.Hour, m.GroupID, in.UserID)
	case in.Opening:
		return g.answer(ctx, m, greeting(IsCommand(g.agent, "help")))
	case in.Unreadable != "":
		return g.answer(ctx, m, unreadable(in.Unreadable))
	case len(in.Files) > 0:
		return g.handOverWith(ctx, m, in.Files)
	}
	return g.handOver(ctx, m)
}

// identify returns m with the program's id for its sender and the program's Meta.
func (g *Gate) identify(ctx context.Context, m errand.Message) (_ errand.Message, admitted bool, err error) {
	defer func() { // channels call from goroutines of their own, where a panic would end the process
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a panic in UserID or Meta: %v", cause)
		}
	}()
	id := m.UserID
	m.Platform, m.UserID = g.platform, g.platform+":"+id
	if !g.Allows(id) {
		return m, false, nil
	}
	if g.access.UserID != nil {
		own, err := g.access.UserID(ctx, id)
		if err != nil {
			return m, false, fmt.Errorf("map the user's id: %w", err)
		}
		if own == "" {
			return m, false, nil
		}
		m.UserID = own
	}
	if g.access.Meta != nil {
		m.Meta, err = g.access.Meta(ctx, m.Chat())
		if err != nil {
			return m, false, fmt.Errorf("get the message's Meta: %w", err)
		}
	}
	return m, true, nil
}

// handOver gives m to the agent, and explains a refusal to the sender.
func (g *Gate) handOver(ctx context.Context, m errand.Message) error {
	err := g.agent.HandleMessage(ctx, m)
	limit, overLimit := errors.AsType[*errand.LimitError](err)
	refusal, refused := errors.AsType[*errand.RefusedError](err)
	switch {
	case refused:
		return g.answer(ctx, m, checked(refusal.Text))
	case overLimit && (limit.Limit == "WaitingMessages" || limit.Limit == "BusyChats"):
		return g.tellOnce(ctx, m, inboxFull, time.Minute, chatID(m))
	case overLimit && limit.Limit == "MessageBytes":
		return g.answer(ctx, m, messageTooLong(limit.Max))
	case overLimit:
		return g.answer(ctx, m, pastLimit(limit))
	case errors.Is(err, errand.ErrInvalidMessage), errors.Is(err, errand.ErrRefused):
		g.agent.Logger().WarnContext(ctx, "a message was refused", "platform", g.platform, "error", err)
		return g.answer(ctx, m, nothingToRead)
	}
	return err
}
