package errand

import (
	"context"
	"errors"

	"github.com/errand/errand/internal/builtin/memory"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/internal/workspace"
	"github.com/errand/errand/model"
)

// ErrNoMemory means that the workspace has no memory of that key.
var ErrNoMemory = errors.New("errand: no memory has that key")

// A Memory is a fact that the model knows in all of a workspace's conversations.
type Memory struct {
	Key   string // 1 to 200 bytes
	Value string
	// Secret keeps the value out of the system prompt, and has [Memories.Masker] hide it.
	Secret bool
}

// Memories does from Go what the memory tools do, within the same limits and with the same hooks.
type Memories struct{ agent *Agent }

// Memories returns the workspaces' memories.
func (a *Agent) Memories() Memories { return Memories{a} }

// List returns a workspace's memories by key, with the values of secrets too.
func (ms Memories) List(ctx context.Context, of Chat) ([]Memory, error) {
	key, err := of.workspace()
	if err != nil {
		return nil, err
	}
	list, err := memory.List(ctx, ms.agent.engine.Store, key)
	return convert(list, func(m memory.Memory) Memory { return Memory(m) }), err
}

// Get returns one memory, or [ErrNoMemory].
func (ms Memories) Get(ctx context.Context, of Chat, key string) (Memory, error) {
	workspace, err := of.workspace()
	if err != nil {
		return Memory{}, err
	}
	m, err := memory.Get(ctx, ms.agent.engine.Store, workspace, key)
	return Memory(m), memoryError(err)
}

// Set saves or replaces a memory, for the turns that begin afterwards. A full workspace gives a [*LimitError].
func (ms Memories) Set(ctx context.Context, of Chat, m Memory) error {
	return ms.edit(ctx, of, func(e memory.Editor, w *store.Write, scope *tool.Scope) error {
		return e.Set(w, scope, memory.Memory(m))
	})
}

// Delete forgets a memory, or returns [ErrNoMemory].
func (ms Memories) Delete(ctx context.Context, of Chat, key string) error {
	return memoryError(ms.edit(ctx, of, func(e memory.Editor, w *store.Write, scope *tool.Scope) error {
		e.Delete(w, scope, key)
		return nil
	}))
}

// memoryError replaces the words that were written for the model.
func memoryError(err error) error {
	if errors.Is(err, memory.ErrNoMemory) {
		return ErrNoMemory
	}
	return err
}

func (ms Memories) edit(ctx context.Context, of Chat, build func(memory.Editor, *store.Write, *tool.Scope) error) error {
	a := ms.agent
	return a.change(ctx, of, func(w *store.Write) error {
		settings, err := workspace.Load(ctx, a.engine.Store, w.Workspace)
		if err != nil {
			return err
		}
		scope := &tool.Scope{Chat: of.address(), Zone: settings.Location("", a.engine.Runner.Zone)}
		return build(memory.Editor{Events: a.engine.Events, MaxCount: a.limits.Memories, MaxBytes: a.limits.MemoryBytes}, w, scope)
	})
}

// Masker returns a function that puts "[secret]" in the place of every value that
// the workspace has marked secret, also in a memory that is gone. Pass the calls
// that you are about to show, as one of them may be saving a secret. Get the masker
// after reading the text, so that it knows every secret in it.
func (ms Memories) Masker(ctx context.Context, of Chat, calls ...ToolCall) (func(text string) string, error) {
	key, err := of.workspace()
	if err != nil {
		return nil, err
	}
	return memory.Masker(ctx, ms.agent.engine.Store, key, convert(calls, func(c ToolCall) model.Call {
		return model.Call{Name: c.Name, Arguments: string(c.Arguments)}
	}))
}
