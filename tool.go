package errand

import (
	"bytes"
	"context"
	"encoding/json"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/deliver"
	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/model"
)

// A Tool is a function that the model may call. [DefineTool] makes one from a
// typed function. The calls of one step run in parallel.
type Tool struct {
	// Name is 1 to 64 of A-Z, a-z, 0-9, _ and -.
	Name        string
	Description string
	// Schema is the JSON Schema of the arguments, which are checked against it
	// before Run. The default allows any object.
	Schema json.RawMessage
	// Run's result, or the text of its error, goes to the model.
	Run func(ctx context.Context, tc *ToolContext, arguments json.RawMessage) (string, error)

	// Idempotent has a call that a crash cut off run again, with the same
	// [ToolContext.IdempotencyKey]. Otherwise the model is told that the call was
	// interrupted, and that its outcome is unknown.
	Idempotent bool
	// Timeout bounds a call. The default is [Limits.ToolTimeout].
	Timeout time.Duration
	// Approval, when set, has calls wait for a person's decision.
	Approval *Approval
	// Public lets a call's arguments and result reach the user's browser, in the front ends that show calls.
	Public bool

	mistake error // from DefineTool, for New to report
}

// DefineTool makes a tool whose schema is that of the struct In. A field is
// optional if its json tag has omitempty or omitzero. The tag jsonschema gives
// its description, and the tag enum its values, between commas. A string result
// goes to the model as it is, and any other as JSON.
func DefineTool[In, Out any](name, description string, run func(ctx context.Context, tc *ToolContext, in In) (Out, error)) Tool {
	t := Tool{Name: name, Description: description}
	t.Schema, t.mistake = tool.Infer[In]()
	if run != nil {
		t.Run = func(ctx context.Context, tc *ToolContext, arguments json.RawMessage) (string, error) {
			return tool.Invoke(arguments, func(in In) (Out, error) { return run(ctx, tc, in) })
		}
	}
	return t
}

// A Scope says on whose behalf a tool or a hook runs.
type Scope struct {
	// Chat's UserID is the sender, in a group too.
	Chat
	UserName string
	Location *time.Location // the user's time zone
	// Meta is that of the message that led here. It must not be changed.
	Meta  map[string]string
	State *State
	Env   *Env
}

// A ToolContext belongs to one call. Once its turn has ended or been stopped,
// writes through it fail with [ErrTurnOver].
type ToolContext struct {
	Scope
	// IdempotencyKey is the same when this call runs again, and never the same
	// for another. Pass it to the service that makes the side effect.
	IdempotencyKey string
	Messenger      *ChatMessenger
}

// A ChatMessenger queues messages to the chat of a tool call, ahead of the turn's reply.
type ChatMessenger struct {
	agent *Agent
	call  *tool.Call
	sent  atomic.Int64
}

// letter has a key that is the same when the call runs again and sends the same.
func (m *ChatMessenger) letter(l deliver.Letter) deliver.Letter {
	l.To, l.Task, l.Trace, l.Aside = m.call.Chat, m.call.Task, m.call.Trace, true
	l.Key = chat.Digest(m.call.Key, strconv.FormatInt(m.sent.Add(1), 10), l.Text, l.Filename, string(l.Content))
	return l
}

// Send queues a message.
func (m *ChatMessenger) Send(ctx context.Context, text string) error {
	return m.agent.send(ctx, m.call.Begin(), m.letter(deliver.Letter{Text: text}))
}

// SendDocument queues a file.
func (m *ChatMessenger) SendDocument(ctx context.Context, filename string, content []byte) error {
	e, w := m.agent.engine, m.call.Begin()
	if err := e.Outbox.Document(ctx, w, m.letter(deliver.Letter{Filename: filename, Content: bytes.Clone(content)})); err != nil {
		return err
	}
	return e.Store.Commit(ctx, w)
}

// SendTyping shows a typing indicator now, if the platform has one.
func (m *ChatMessenger) SendTyping(ctx context.Context) error {
	if typing := m.agent.engine.Outbox.Routes[m.call.Chat.Platform].Typing; typing != nil {
		return typing(ctx, m.call.Chat)
	}
	return nil
}

func (a *Agent) scope(s *tool.Scope) Scope {
	env := a.envIn(s)
	return Scope{Chat: Chat(s.Chat), UserName: s.UserName, Location: s.Zone, Meta: s.Meta, State: env.State, Env: env}
}

func (t *Tool) check(p *problems, field string) (ok bool) {
	before := len(*p)
	p.add(field, t.mistake)
	p.check(t.Run != nil, field+".Run", "it is nil")
	p.check(t.Timeout >= 0, field+".Timeout", "it must not be negative")
	p.check(t.Approval == nil || t.Approval.Expires >= 0, field+".Approval.Expires", "it must not be negative")
	return len(*p) == before
}

func (a *Agent) internalTool(t Tool) *tool.Tool {
	return &tool.Tool{
		Tool:    model.Tool{Name: t.Name, Description: t.Description, Schema: t.Schema},
		Timeout: t.Timeout, Public: t.Public, Approval: (*tool.Approval)(t.Approval),
		Idempotent: func(context.Context, *tool.Call) bool { return t.Idempotent },
		Run: func(ctx context.Context, call *tool.Call) (string, error) {
			tc := &ToolContext{Scope: a.scope(call.Scope), IdempotencyKey: call.Key, Messenger: &ChatMessenger{agent: a, call: call}}
			return t.Run(ctx, tc, json.RawMessage(call.Arguments))
		},
	}
}
