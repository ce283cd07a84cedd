package errand

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"strings"
	"time"

	"github.com/errand/errand/internal/deliver"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/turn/inbox"
	"github.com/errand/errand/internal/wait"
)

// StaffConfig says how conversations pass between the agent and people.
type StaffConfig struct {
	// Idle is how long after the staff's last reply a conversation goes back to the agent. The default is an hour.
	Idle time.Duration
	// Tool offers the model ask_for_person, which sets off [Hooks.OnPersonRequested].
	Tool bool
}

// A Takeover is a conversation that staff have, or that the model has asked them to take.
type Takeover struct {
	Chat    Chat
	StaffID string // empty until somebody has taken it
	Reason  string // as the model gave it, until then
	// Since is when it was taken or asked for, and Until when that lapses.
	Since, Until time.Time
}

// Staff lets people answer in the agent's place. The program vouches for who they are.
type Staff struct{ agent *Agent }

// Staff returns what staff can do in a conversation.
func (a *Agent) Staff() Staff { return Staff{a} }

// TakeOver gives a conversation to staff, and in the same commit stops its turn and
// its sub-agents, with no notice. Its messages are then stored, and no model is called.
func (s Staff) TakeOver(ctx context.Context, chat Chat, staffID string) error {
	if _, err := s.agent.engine.Outbox.Route(chat.Platform); err != nil { // staff could not reply there
		return err
	}
	return s.agent.change(ctx, chat, func(w *store.Write) error {
		return s.agent.engine.Waits.TakeOver(ctx, w, chat.address(), cmp.Or(staffID, "staff"), s.agent.staffIdle)
	})
}

// Reply sends the staff's text to a chat, as durably as any reply. The model later sees it as theirs.
func (s Staff) Reply(ctx context.Context, chat Chat, staffID, text string) error {
	return s.ReplyOnce(ctx, chat, staffID, "", text)
}

// ReplyOnce is Reply, but like a [Message] it counts once for an id that is not empty.
func (s Staff) ReplyOnce(ctx context.Context, chat Chat, staffID, id, text string) error {
	key, err := chat.workspace()
	if err != nil {
		return err
	}
	e, w, text := s.agent.engine, &store.Write{Workspace: key}, strings.ToValidUTF8(text, "\uFFFD")
	if id != "" {
		inbox.Once(w, inbox.Key(chat.address(), "staff\x00"+id))
	}
	e.Waits.Extend(w, chat.address(), s.agent.staffIdle)
	e.Inbox.Push(w, &inbox.Message{
		Kind: inbox.Aside, Chat: chat.address(), Said: []inbox.Said{{Author: journal.ByStaff, Speaker: staffID, Text: text, At: time.Now()}},
	})
	if err := s.agent.send(ctx, w, deliver.Letter{To: chat.address(), Text: text, Staff: true}); !errors.Is(err, inbox.ErrDuplicate) {
		return err
	}
	return nil
}

// HandBack gives a conversation back to the agent, which answers whatever came
// after the staff's last reply. It does nothing if the agent has it.
func (s Staff) HandBack(ctx context.Context, chat Chat) error {
	if _, err := chat.workspace(); err != nil {
		return err
	}
	return s.agent.engine.Waits.HandBack(ctx, chat.address())
}

// Stop is [Commands.Stop], but tells the user that staff have stopped the turn. In a group it ends every member's sub-agents.
func (s Staff) Stop(ctx context.Context, chat Chat) (stopped bool, err error) {
	return s.agent.stop(ctx, chat, queue.ByStaff, nil)
}

// StopTurn is [Staff.Stop], but stops nothing unless the turn with the given id is the one that is running.
func (s Staff) StopTurn(ctx context.Context, chat Chat, id string) (stopped bool, err error) {
	current, err := s.agent.current(ctx, chat)
	if current == nil || current.Turn != id {
		return false, err
	}
	return s.agent.stop(ctx, chat, queue.ByStaff, current)
}

// Get returns a conversation's takeover, and whether staff have it.
func (s Staff) Get(ctx context.Context, chat Chat) (_ Takeover, taken bool, err error) {
	if _, err := chat.workspace(); err != nil {
		return Takeover{}, false, err
	}
	r, err := s.agent.engine.Waits.TakeoverOf(ctx, chat.address())
	if r == nil {
		return Takeover{}, false, err
	}
	return publicTakeover(*r), true, nil
}

// Taken yields the conversations that staff have, the longest idle first.
func (s Staff) Taken(ctx context.Context) iter.Seq2[Takeover, error] {
	return pending(ctx, s.agent, wait.Takeover, publicTakeover)
}

// Requested yields the conversations in which the model has asked for a person, the oldest request first.
func (s Staff) Requested(ctx context.Context) iter.Seq2[Takeover, error] {
	return pending(ctx, s.agent, wait.Person, publicTakeover)
}

func publicTakeover(r wait.Request) Takeover {
	return Takeover{Chat: Chat(r.Chat), StaffID: r.Key, Reason: r.Description, Since: r.Created, Until: r.Expires}
}
