package console

import (
	"cmp"
	"math"
	"slices"

	"github.com/errand/errand"
)

// A page of a conversation ends with the turn in which it reaches this many events.
const timelineSize = 120

type conversation struct {
	Chat errand.Chat
	// Part says what is shown, if not the conversation's latest turns.
	Part    string
	Staff   *staffPanel
	Current *masked[errand.RunningTurn]
	Turns   []turn // the latest first
}

type staffPanel struct {
	errand.Takeover
	Taken bool
	Done  string
}

// conversation shows the turns before "after". With "turn" it shows only that one,
// and with "subagent" that one's turns, and shortens nothing.
func (v *visit) conversation() (any, error) {
	c, record := conversation{Chat: chatIn(v.query)}, v.agent.Conversations()
	var events []errand.Event
	var err error
	switch {
	case v.query.Has("subagent"):
		c.Part = "A sub-agent's work"
		events, err = first(record.Subagent(v.ctx, c.Chat, v.query.Get("subagent")), math.MaxInt)
	case v.query.Has("turn"):
		c.Part = "One turn"
		events, err = record.TurnUpTo(v.ctx, c.Chat, errand.Cursor(v.query.Get("turn")))
	default:
		events, err = v.latest(&c)
	}
	if err != nil {
		return nil, err
	}
	var prompt string
	if len(events) > 0 && !v.query.Has("subagent") {
		prompt, err = record.PromptAt(v.ctx, c.Chat, events[0].Cursor)
		if err != nil {
			return nil, err
		}
	}
	m, err := v.mask(c.Chat, callsIn(events))
	if err != nil {
		return nil, err
	}
	if c.Current != nil {
		c.Current.mask = m
	}
	c.Turns = (&timeline{chat: c.Chat, mask: m, whole: c.Part != "", prompt: prompt}).turns(events)
	return c, nil
}

// latest returns a page of whole turns, the oldest event first, and notes in c what is going on now.
func (v *visit) latest(c *conversation) (events []errand.Event, err error) {
	current, running, err1 := v.agent.Conversations().RunningIn(v.ctx, c.Chat)
	takeover, taken, err2 := v.agent.Staff().Get(v.ctx, c.Chat)
	if err := cmp.Or(err1, err2); err != nil {
		return nil, err
	}
	c.Staff = &staffPanel{takeover, taken, actions[v.query.Get("done")].done}
	if running {
		c.Current = &masked[errand.RunningTurn]{Row: current}
	}
	for e, err := range v.agent.Conversations().Backward(v.ctx, c.Chat, v.after()) {
		if err != nil || e.Kind == errand.EventErased {
			return nil, cmp.Or(err, errand.ErrNoConversation)
		}
		if n := len(events); n >= timelineSize && e.Turn != events[n-1].Turn {
			v.next = string(events[n-1].Cursor)
			break
		}
		events = append(events, e)
	}
	if len(events) == 0 && !running && !taken { // a turn may store nothing before the model answers
		return nil, errand.ErrNoConversation
	}
	slices.Reverse(events)
	return events, nil
}

type conversationList struct {
	Failed bool
	Rows   []masked[errand.Conversation]
}

func (v *visit) conversations() (any, error) {
	list := conversationList{Failed: v.query.Has("failed")}
	rows, err := v.listConversations(errand.ConversationQuery{Failed: list.Failed})
	if err != nil {
		return nil, err
	}
	list.Rows, err = maskEach(v, rows, func(c errand.Conversation) (errand.Chat, []errand.ToolCall) { return c.Chat, nil })
	return list, err
}

func (v *visit) listConversations(q errand.ConversationQuery) ([]errand.Conversation, error) {
	q.After = v.after()
	return cut(v, v.agent.Conversations().List(v.ctx, q), func(c errand.Conversation) errand.Cursor { return c.Cursor })
}
