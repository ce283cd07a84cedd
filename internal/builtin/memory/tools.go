package memory

import (
	"context"

	"github.com/errand/errand/internal/turn/tool"
)

const (
	setTool    = "memory_set"
	deleteTool = "memory_delete"
	// What the tools answer when they have changed a memory.
	saved, deleted = "Saved.", "Deleted."
)

type keyArgs struct {
	Key string `json:"key"`
}

type setArgs struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Secret *bool  `json:"secret,omitempty" jsonschema:"true for passwords, codes and keys"`
}

// Tools returns the five memory tools.
func (m *Memories) Tools() []*tool.Tool {
	return []*tool.Tool{
		tool.Builtin(setTool, "Save or replace a fact, to be known in later conversations.", m.set),
		tool.Builtin("memory_get", "Read a memory, secret or not.", m.get),
		tool.Builtin(deleteTool, "Forget a memory.", m.delete),
		tool.Builtin("memory_list", "List the memories.", m.list),
		m.Recall.tool(),
	}
}

func (m *Memories) get(ctx context.Context, call *tool.Call, in keyArgs) (Memory, error) {
	return Get(ctx, m.store, call.Chat.Workspace(), in.Key)
}

func (m *Memories) set(ctx context.Context, call *tool.Call, in setArgs) (string, error) {
	if in.Secret == nil { // a secret stays one unless the model says otherwise
		secret, err := isSecret(ctx, m.store, call.Chat.Workspace(), in.Key)
		if err != nil {
			return "", err
		}
		in.Secret = &secret
	}
	return saved, m.editor.Set(call.Write, call.Scope, Memory{in.Key, in.Value, *in.Secret})
}

func (m *Memories) delete(_ context.Context, call *tool.Call, in keyArgs) (string, error) {
	m.editor.Delete(call.Write, call.Scope, in.Key)
	return deleted, nil
}

func (m *Memories) list(ctx context.Context, call *tool.Call, _ struct{}) ([]Memory, error) {
	memories, err := List(ctx, m.store, call.Chat.Workspace())
	for i := range memories {
		if memories[i].Secret {
			memories[i].Value = ""
		}
	}
	return append([]Memory{}, memories...), err
}
