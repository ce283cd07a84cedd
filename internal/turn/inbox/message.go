package inbox

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/store/codec"
	"github.com/errand/errand/internal/workspace/files"
	"github.com/errand/errand/model"
)

// A Kind sets apart the items that format 1 did not have. A node leaves one that it does not know to another.
type Kind string

// The kinds of item. The zero kind is a message, a firing, a decision or a fresh start.
const (
	Late       Kind = "result"      // Result is the outcome of a call that was waiting
	Aside      Kind = "said"        // Said is added to the log, with no turn
	HandedBack Kind = "handed back" // staff have let go of the conversation
	Unanswered Kind = "unanswered"  // and its sender is still waiting, as Text tells the model
)

// A Message is one item of a conversation's inbox. Most start a turn.
type Message struct {
	Kind     Kind              `json:"kind,omitempty"`
	Turn     string            `json:"turn"` // random; Push sets it
	Chat     chat.Address      `json:"chat"`
	UserName string            `json:"name,omitempty"`
	Zone     string            `json:"zone,omitempty"`
	Meta     map[string]string `json:"meta,omitempty"`
	Trace    string            `json:"trace,omitempty"`

	ID    string      `json:"id,omitempty"` // the platform's
	Text  string      `json:"text,omitempty"`
	Files []files.Ref `json:"files,omitempty"`
	More  bool        `json:"more,omitzero"` // another part may follow

	// Ask is the key to store the outcome under, in place of sending it.
	Ask string `json:"ask,omitempty"`
	// Schema, when set, is the form that the answer must have.
	Schema json.RawMessage `json:"schema,omitempty"`
	Type   string          `json:"type,omitempty"` // stands for its Go type
	// Standalone has the turn run in a conversation of its own, which ends with it.
	Standalone bool `json:"standalone,omitzero"`
	// Within is set on every item of a sub-agent's conversation.
	Within *Delegation `json:"within,omitzero"`

	// At most one of these is set.
	Fresh    bool      `json:"fresh,omitzero"` // start the conversation again, and reply with Text
	Firing   *Firing   `json:"firing,omitzero"`
	Decision *Decision `json:"decision,omitzero"`
	Result   *Result   `json:"result,omitzero"`

	// Said is what an Aside adds to the log, or what the sender of an Unanswered item wrote.
	Said []Said `json:"said,omitempty"`
}

// Place returns the conversation that the message belongs to.
func (m *Message) Place() journal.Place {
	place := journal.Place{Key: m.Chat.Conversation(), Chat: m.Chat}
	switch {
	case m.Within != nil:
		place.Key, place.Parent = m.Within.Code, place.Key
	case m.Standalone:
		place.Key, place.Parent = m.Ask, m.Ask
	}
	return place
}

// FromUser reports whether a user wrote the message, and could write it again.
func (m *Message) FromUser() bool {
	return m.Kind == "" && !m.Fresh && m.Firing == nil && m.Decision == nil && m.Within == nil
}

// SharesTurnWith reports whether next may join m's turn. Their metadata must be
// the same, since the turn's profile and rights were chosen by m's.
func (m *Message) SharesTurnWith(next *Message) bool {
	return m.FromUser() && next.FromUser() && m.Ask == "" && next.Ask == "" && m.Chat == next.Chat && maps.Equal(m.Meta, next.Meta)
}

// Decode reads an item's message.
func Decode(item *queue.Item) (*Message, error) {
	m := new(Message)
	if err := codec.Decode(item.Payload, m); err != nil {
		return nil, err
	}
	if !slices.Contains([]Kind{"", Late, Aside, HandedBack, Unanswered}, m.Kind) {
		return m, queue.ErrUnknown
	}
	return m, nil
}

// A Firing says that a task fell due. The message's text is its description.
type Firing struct {
	Task       string `json:"task"`
	Generation int    `json:"generation,omitzero"` // how many firings led to the task
	Recurring  bool   `json:"recurring,omitzero"`
}

// A Decision settles an approval request. The message's text says how.
type Decision struct {
	Code     string     `json:"code,omitempty"`
	Approved bool       `json:"approved,omitzero"`
	Call     model.Call `json:"call"`
}

// A Result ends the wait of a call.
type Result struct {
	Code string     `json:"code"`
	Call model.Call `json:"call"`
	Report
}

// A Report is what came of a wait.
type Report struct {
	Text    string      `json:"text,omitempty"`
	IsError bool        `json:"error,omitzero"`
	Usage   model.Usage `json:"usage,omitzero"` // a sub-agent's
}

// Said is one message that starts no turn.
type Said struct {
	Author  journal.Author `json:"author,omitempty"`
	Speaker string         `json:"speaker,omitempty"`
	Name    string         `json:"name,omitempty"`
	Text    string         `json:"text"`
	At      time.Time      `json:"at"`
}

// A Delegation is what a sub-agent has from the turn that called it.
type Delegation struct {
	Name string `json:"name"`
	// Code is that of the call's wait, and the key of the sub-agent's conversation.
	Code  string `json:"code"`
	Depth int    `json:"depth"`
	// Inherited is the parent's profile.
	Inherited journal.Choice `json:"inherited"`
	// Background says that no turn waits for the report, at this depth or above.
	Background bool `json:"background,omitzero"`
	// Watched is the turn that a user is waiting for in the chat, if one is.
	Watched string `json:"watched,omitempty"`
	// Firing is set when a task led here, and Task is then its description.
	Firing *Firing `json:"firing,omitzero"`
	Task   string  `json:"task,omitempty"`
}
