// Package tool checks and runs tool calls. Whatever goes wrong in one becomes a
// result that the model can act on.
package tool

import (
	"context"
	"encoding/json"
	"time"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/model"
)

// A Tool is a function that the model may call.
type Tool struct {
	model.Tool
	Run     func(ctx context.Context, call *Call) (string, error)
	Timeout time.Duration // the default is the set's
	// Idempotent reports whether a call that was cut off may run again. nil means no.
	Idempotent func(ctx context.Context, call *Call) bool
	// Builtin tools act only through Call.Write, which commits with their result.
	// They run in call order, and may always run again.
	Builtin  bool
	Approval *Approval
	// ApprovalFor, if set, decides for each call in the place of Approval.
	ApprovalFor func(ctx context.Context, call *Call) *Approval
	// Public says that a call's arguments and result may reach a browser.
	Public bool

	schema *Schema
}

// ApprovalOf returns the approval that governs a call, or nil.
func (t *Tool) ApprovalOf(ctx context.Context, call *Call) *Approval {
	if t.ApprovalFor != nil {
		return t.ApprovalFor(ctx, call)
	}
	return t.Approval
}

// Repeatable reports whether a call that was cut off may run again.
func (t *Tool) Repeatable(ctx context.Context, call *Call) bool {
	return t.Builtin || t.Idempotent != nil && t.Idempotent(ctx, call)
}

// An Approval says which calls wait for a person. Its fields are those of errand.Approval.
type Approval struct {
	When     func(arguments json.RawMessage) bool
	Describe func(arguments json.RawMessage) string
	Staff    bool
	Expires  time.Duration
}

// A Scope is on whose behalf, and as part of what, calls are made.
type Scope struct {
	Chat     chat.Address
	UserName string
	Zone     *time.Location
	Version  int64 // of the workspace
	Trace    string
	Meta     map[string]string
	// Conversation and Turn name the turn that makes the calls, if one does.
	Conversation, Turn string
	// Rights are the tools that the turn may use.
	Rights Rights
	// Task, Description and Generation describe the firing that began the turn, if one did.
	Task, Description string
	Generation        int
	// Depth counts the hooks that led here.
	Depth int
	// Fence, if set, makes a write fail once the turn is over.
	Fence func(*store.Write)
}

// Begin starts a write in the scope's workspace.
func (s *Scope) Begin() *store.Write {
	w := &store.Write{Workspace: s.Chat.Workspace()}
	if s.Fence != nil {
		s.Fence(w)
	}
	return w
}

// A Call is one call of a tool.
type Call struct {
	*Scope
	model.Call
	// Key is the same when the call is run again, and differs for any other.
	Key string
	// Siblings are the calls of the same step.
	Siblings []model.Call

	// Write and Images are filled in by the tool.
	Write  *store.Write
	Images []model.Attachment
}

// A Wait is the error with which a tool says that its outcome comes later, under Key.
type Wait struct {
	Key     string
	Expires time.Duration
}

func (w *Wait) Error() string { return "the call waits for its outcome" }

// A Result is the outcome of a call.
type Result struct {
	Text    string
	IsError bool
	Write   *store.Write // to commit with the result, or nil
	Images  []model.Attachment
	Wait    *Wait // set if the outcome comes later
	// Unknown says that the call failed in a way that may have let it take effect.
	Unknown bool
	// Detail is a panic's value and place, for operators and never for the model.
	Detail string
}

// Failed is the result of a call that failed for the given reason.
func Failed(reason string) Result { return Result{Text: "Error: " + reason, IsError: true} }

// Builtin defines a built-in tool. run returns the value to show the model.
func Builtin[In, Out any](name, description string, run func(ctx context.Context, call *Call, in In) (Out, error)) *Tool {
	schema, err := Infer[In]()
	if err != nil {
		panic(err)
	}
	return &Tool{
		Tool: model.Tool{Name: name, Description: description, Schema: schema}, Builtin: true,
		Run: func(ctx context.Context, call *Call) (string, error) {
			return Invoke([]byte(call.Arguments), func(in In) (Out, error) { return run(ctx, call, in) })
		},
	}
}
