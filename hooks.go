package errand

import (
	"context"
	"encoding/json"
	"strconv"
	"sync"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/builtin/schedule"
	"github.com/errand/errand/internal/deliver"
	"github.com/errand/errand/internal/store/codec"
	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/internal/wait"
	"github.com/errand/errand/model"
)

// Hooks let the program react to what an agent does.
type Hooks struct {
	// These are queued with the commit that causes them. They run at least once,
	// in order for each conversation, and never hold a turn up. One that returns
	// an error is run again for an hour, unless the error is [Permanent]. One that
	// panics is logged and given up.

	OnRunComplete       func(ctx context.Context, hc *HookContext, response string) error
	OnRunError          func(ctx context.Context, hc *HookContext, err *RunError) error
	OnMemorySet         func(ctx context.Context, hc *HookContext, key string, secret bool) error
	OnMemoryDelete      func(ctx context.Context, hc *HookContext, key string) error
	OnArtifactCreated   func(ctx context.Context, hc *HookContext, filename string, content []byte) error
	OnTaskScheduled     func(ctx context.Context, hc *HookContext, task Task) error
	OnApprovalRequested func(ctx context.Context, hc *HookContext, request ApprovalRequest) error
	// OnPersonRequested runs when the model hands a conversation to staff.
	OnPersonRequested func(ctx context.Context, hc *HookContext, reason string) error

	// OnRunPartial needs streaming. While it is slow, partials are skipped. None
	// follows the turn's OnRunComplete or OnRunError.
	OnRunPartial func(ctx context.Context, hc *HookContext, partial Partial) error

	// BeforeTool runs before each call of any tool. Its error refuses the call,
	// and is what the model is told.
	BeforeTool func(ctx context.Context, hc *HookContext, call ToolCall) error
	// AfterTool runs once the result is recorded. A crash just then skips it.
	// Its error, like OnRunPartial's, is only logged.
	AfterTool func(ctx context.Context, hc *HookContext, call ToolCall, result ToolResult) error
}

// A ToolCall is a call whose arguments have been checked.
type ToolCall struct {
	Name      string
	Arguments json.RawMessage
}

func publicCall(call model.Call) ToolCall {
	return ToolCall{call.Name, json.RawMessage(call.Arguments)}
}

// A ToolResult is what the model gets for a call.
type ToolResult struct {
	Text    string
	IsError bool
}

// A HookContext belongs to one run of a hook or of a custom command. Once the
// workspace has been reset or erased, or the chat deleted, its writes fail with
// [ErrTurnOver].
type HookContext struct {
	Scope
	// Key is the same when a hook runs again for the same event.
	Key string
	// Usage is the turn's tokens, summaries included, in OnRunComplete and OnRunError.
	Usage model.Usage

	agent *Agent
	scope *tool.Scope

	mu       sync.Mutex
	executed map[string]int // the calls so far, by tool
}

// Execute calls a tool, built in or not, in the hook's workspace. arguments is
// encoded as JSON. The call sets off hooks in its turn, up to four deep. It is
// the program's own: it needs no approval, and the model does not see it.
//
// When the hook or command runs again, its first call of a tool gets the outcome
// that its first call of that tool had, and so on; only an idempotent tool runs
// twice. If the arguments differ from the earlier call's, or that call was cut
// off, the error says so and is [Permanent].
func (hc *HookContext) Execute(ctx context.Context, name string, arguments any) (string, error) {
	encoded := []byte("{}")
	scope := *hc.scope
	scope.Depth++
	err := hc.agent.refresh(ctx, &scope)
	if err == nil && arguments != nil {
		encoded, err = json.Marshal(arguments)
	}
	if err != nil {
		return "", err
	}
	return deliver.Execute(ctx, hc.agent.engine.Runner.Tools, &tool.Call{
		Scope: &scope, Call: model.Call{Name: name, Arguments: string(encoded)}, Key: hc.nextKey(name),
	})
}

func (hc *HookContext) nextKey(name string) string {
	hc.mu.Lock()
	defer hc.mu.Unlock()
	if hc.executed == nil {
		hc.executed = map[string]int{}
	}
	hc.executed[name]++
	return chat.Digest(hc.Key, name, strconv.Itoa(hc.executed[name]))
}

func (a *Agent) hookContext(s *tool.Scope, key string) *HookContext {
	return &HookContext{Scope: a.scope(s), Key: key, agent: a, scope: s}
}

func (a *Agent) eventHooks(h Hooks) map[deliver.Hook]func(context.Context, *deliver.Event) error {
	hooks := map[deliver.Hook]func(context.Context, *deliver.Event) error{}
	on := func(kind deliver.Hook, set bool, run func(context.Context, *HookContext, *deliver.Event) error) {
		if set {
			hooks[kind] = func(ctx context.Context, e *deliver.Event) error {
				hc := a.hookContext(e.Scope(), e.ID)
				hc.Usage = e.Usage
				return run(ctx, hc, e)
			}
		}
	}
	on(deliver.RunComplete, h.OnRunComplete != nil, func(ctx context.Context, hc *HookContext, e *deliver.Event) error {
		return h.OnRunComplete(ctx, hc, e.Outcome.Text)
	})
	on(deliver.RunError, h.OnRunError != nil, func(ctx context.Context, hc *HookContext, e *deliver.Event) error {
		return h.OnRunError(ctx, hc, runError(e.Outcome))
	})
	on(deliver.MemorySet, h.OnMemorySet != nil, func(ctx context.Context, hc *HookContext, e *deliver.Event) error {
		return h.OnMemorySet(ctx, hc, e.Name, e.Secret)
	})
	on(deliver.MemoryDelete, h.OnMemoryDelete != nil, func(ctx context.Context, hc *HookContext, e *deliver.Event) error {
		return h.OnMemoryDelete(ctx, hc, e.Name)
	})
	on(deliver.ArtifactCreated, h.OnArtifactCreated != nil, func(ctx context.Context, hc *HookContext, e *deliver.Event) error {
		return h.OnArtifactCreated(ctx, hc, e.Name, e.Content)
	})
	on(deliver.TaskScheduled, h.OnTaskScheduled != nil, func(ctx context.Context, hc *HookContext, e *deliver.Event) error {
		var t schedule.Task
		if err := codec.Decode(e.Record, &t); err != nil {
			return err
		}
		return h.OnTaskScheduled(ctx, hc, publicTask(t))
	})
	on(deliver.ApprovalRequested, h.OnApprovalRequested != nil, func(ctx context.Context, hc *HookContext, e *deliver.Event) error {
		r := wait.Request{Status: wait.Open}
		if err := codec.Decode(e.Record, &r); err != nil {
			return err
		}
		return h.OnApprovalRequested(ctx, hc, publicRequest(r))
	})
	on(deliver.PersonRequested, h.OnPersonRequested != nil, func(ctx context.Context, hc *HookContext, e *deliver.Event) error {
		return h.OnPersonRequested(ctx, hc, e.Name)
	})
	return hooks
}

func (a *Agent) partialHook(h Hooks) func(context.Context, *tool.Scope, string, deliver.Partial) error {
	if h.OnRunPartial == nil {
		return nil
	}
	return func(ctx context.Context, s *tool.Scope, key string, p deliver.Partial) error {
		return h.OnRunPartial(ctx, a.hookContext(s, chat.Digest(key, strconv.Itoa(p.Step), p.Text)), partial(s.Chat, key, p))
	}
}

func (a *Agent) setToolHooks(box *tool.Set, h Hooks) {
	if h.BeforeTool != nil {
		box.Before = func(ctx context.Context, call *tool.Call) error {
			return h.BeforeTool(ctx, a.hookContext(call.Scope, call.Key+"-before"), publicCall(call.Call))
		}
	}
	if h.AfterTool != nil {
		box.After = func(ctx context.Context, call *tool.Call, result tool.Result) error {
			return h.AfterTool(ctx, a.hookContext(call.Scope, call.Key+"-after"), publicCall(call.Call), ToolResult{result.Text, result.IsError})
		}
	}
}
