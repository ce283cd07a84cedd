package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/errand/errand/internal/base/limit"
	"github.com/errand/errand/internal/builtin/mcp"
	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/internal/workspace"
	"github.com/errand/errand/model"
)

type callArgs struct {
	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
}

func (r *Registry) callTool() *tool.Tool {
	t := &tool.Tool{
		Tool: model.Tool{
			Name: "mcp_call_tool", Description: `Call a tool of one of the MCP servers in the system prompt. Its parameters go in "arguments".`,
			// Parameters in any other place are refused, or the tool would run without them.
			Schema: json.RawMessage(`{"type":"object","required":["server","tool"],"additionalProperties":false,"properties":{
				"server":{"type":"string"},"tool":{"type":"string"},"arguments":{"type":"object","additionalProperties":true}}}`),
		},
		Run: func(ctx context.Context, call *tool.Call) (string, error) {
			return tool.Invoke([]byte(call.Arguments), func(in callArgs) (string, error) { return r.runCall(ctx, call, in) })
		},
		Idempotent: func(ctx context.Context, call *tool.Call) bool {
			s, name := r.callee(ctx, call)
			t, _ := s.tool(name)
			return t.Idempotent
		},
	}
	if r.Gated() {
		t.ApprovalFor = func(ctx context.Context, call *tool.Call) *tool.Approval {
			s, name := r.callee(ctx, call)
			if !s.allows(call.Rights, name) {
				return nil // nobody need decide on what will be refused
			}
			return s.approval(name)
		}
	}
	return t
}

// Redirect takes the fault of a call that names no tool of the agent's. If the
// turn has servers, it returns one that leads the model to mcp_call_tool.
func (r *Registry) Redirect(ctx context.Context, call *tool.Call, fault error) error {
	servers, _ := r.List(ctx, call.Scope) // without them, the fault stands
	for _, s := range servers {
		if t, ok := s.tool(call.Name); ok {
			return fmt.Errorf(`nothing was run: call mcp_call_tool with {"server":%q,"tool":%q,"arguments":{...}}`, s.Name, t.Name)
		}
	}
	if len(servers) == 0 {
		return fault
	}
	return fmt.Errorf("the tools of MCP servers are called through mcp_call_tool; apart from those, %w", fault)
}

// current is List as of now, since a server may have been removed or changed during the turn.
func (r *Registry) current(ctx context.Context, call *tool.Call) ([]Server, error) {
	settings, err := workspace.Load(ctx, r.store, call.Chat.Workspace())
	if err != nil {
		return nil, err
	}
	return r.List(ctx, &tool.Scope{Chat: call.Chat, Version: settings.Version, Rights: call.Rights})
}

// callee returns the server and the tool that a call names, or a zero server. The
// operator's rules hold even while the store cannot be read.
func (r *Registry) callee(ctx context.Context, call *tool.Call) (s Server, name string) {
	var in callArgs
	_ = json.Unmarshal([]byte(call.Arguments), &in) // as Run reads them, which refuses bad ones
	servers, _ := r.current(ctx, call)
	s, _ = named(append(servers, r.operators()...), in.Server)
	return s, in.Tool
}

func pick(servers []Server, name string) (Server, error) {
	s, ok := named(servers, name)
	switch {
	case ok:
		return s, nil
	case len(servers) == 0:
		return s, errors.New("no MCP server is installed")
	}
	return s, fmt.Errorf("there is no server named %q; the servers are %s", name, strings.Join(namesOf(servers), ", "))
}

// relistFor is relist for a call that needs the list now.
func (r *Registry) relistFor(ctx context.Context, call *tool.Call, s Server) (Server, error) {
	s, err := r.relist(ctx, call.Chat.Workspace(), s)
	if err != nil {
		return s, r.awaitSignIn(ctx, call, s, err)
	}
	s.SignedOut = false
	return s.within(call.Rights), nil
}

// find returns the tool that a call names. Only a listed tool is ever called, by
// its exact name, so no other spelling gets past a rule.
func (r *Registry) find(ctx context.Context, call *tool.Call, in callArgs) (s Server, t mcp.Tool, err error) {
	servers, err := r.current(ctx, call)
	if err != nil {
		return s, t, err
	}
	s, err = pick(servers, in.Server)
	if _, listed := s.tool(in.Tool); err == nil && !listed && s.allows(call.Rights, in.Tool) { // it may be new
		s, err = r.relistFor(ctx, call, s)
	}
	t, listed := s.tool(in.Tool)
	if err == nil && !listed {
		err = fmt.Errorf("the server %q has no tool named %q; its tools are: %s", s.Name, in.Tool, s.names(promptBudget/2))
	}
	return s, t, err
}

func (r *Registry) runCall(ctx context.Context, call *tool.Call, in callArgs) (string, error) {
	s, t, err := r.find(ctx, call, in)
	if err != nil {
		return "", err
	}
	arguments, err := mend(t, in.Arguments)
	if err != nil {
		return "", err
	}
	var result mcp.Result
	err = r.use(ctx, call.Chat.Workspace(), s, func(target mcp.Server) (err error) {
		result, err = r.pool.Call(ctx, target, t.Name, arguments)
		return err
	})
	switch {
	case result.Unknown && !t.ReadOnly:
		return "", fmt.Errorf("%w; %w", err, tool.ErrUnknownOutcome)
	case err != nil:
		return "", r.awaitSignIn(ctx, call, s, err)
	case result.IsError:
		return "", errors.New(cmp.Or(result.Text, "the tool failed, and gave no reason"))
	}
	call.Images = result.Images
	return result.Text, nil
}

// mend fits arguments to a tool's schema. Its error shows the schema, which the
// model may not have seen. A schema that is of no use leaves it to the server.
func mend(t mcp.Tool, arguments json.RawMessage) (json.RawMessage, error) {
	if arguments == nil {
		arguments = json.RawMessage("{}")
	}
	var top struct{ Type string }
	schema, err := tool.Compile(t.Schema)
	if err != nil || json.Unmarshal(t.Schema, &top) != nil || top.Type != "object" && top.Type != "" {
		return arguments, nil //nolint:nilerr // the schema is at fault, not the call
	}
	mended, err := schema.Mend(string(arguments))
	if err != nil {
		return nil, fmt.Errorf("%w\nThe tool's arguments are: %s", err, limit.Brief(string(t.Schema), resultBytes))
	}
	return json.RawMessage(mended), nil
}

// ToolName returns the name of the tool that a call reaches, which for an MCP server's is "server/tool".
func ToolName(call model.Call) string {
	if call.Name != "mcp_call_tool" {
		return call.Name
	}
	named := gjson.GetMany(call.Arguments, "server", "tool")
	return limit.Brief(strings.ReplaceAll(named[0].String()+"/"+named[1].String(), "`", "'"), 100)
}
