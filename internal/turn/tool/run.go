package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/guard"
	"github.com/errand/errand/internal/base/limit"
	"github.com/errand/errand/internal/base/telemetry"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/model"
)

// ErrUnknownOutcome is wrapped by the error of a call that may have taken effect all the same.
var ErrUnknownOutcome = errors.New("whether the call took effect is unknown")

// A Refusal is a requirement of a built-in tool's write, in words for the model.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Run runs a checked call between its hooks, and has record commit the result.
// If the tool's write is refused, the refusal is recorded instead.
func (s *Set) Run(ctx context.Context, t *Tool, call *Call, record func(Result) error) (Result, error) {
	ctx, span := s.Telemetry.Tool(ctx, t.Name, call.ID)
	result, failure := s.attempt(ctx, t, call)
	err := ctx.Err()
	if err == nil {
		err = record(result)
	}
	if isRefusal(err) {
		result, failure = Failed(err.Error()), err
		err = record(result)
	}
	s.traceContent(ctx, span, call, result)
	span.End(cmp.Or(err, failure))
	if err == nil && s.After != nil {
		if err := s.hook(ctx, func(ctx context.Context) error { return s.After(ctx, call, result) }); err != nil {
			s.Logger.Error("errand: a hook failed", "hook", "AfterTool", guard.Attr(err))
		}
	}
	return result, err
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[Refusal](err)
	_, over := errors.AsType[*errandtype.LimitError](err)
	return refused || over || errors.Is(err, errandtype.ErrNoTask)
}

func (s *Set) hook(ctx context.Context, f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	_, err := guard.Await(ctx, s.Crew, func() (struct{}, error) { return struct{}{}, f(ctx) })
	return err
}

func (s *Set) attempt(ctx context.Context, t *Tool, call *Call) (Result, error) {
	if s.Before != nil {
		// A guard that panics or hangs has not allowed the call.
		if err := s.hook(ctx, func(ctx context.Context) error { return s.Before(ctx, call) }); err != nil {
			if _, panicked := errors.AsType[*guard.Panic](err); panicked {
				s.Logger.Error("errand: a hook failed", "hook", "BeforeTool", guard.Attr(err))
			}
			return Failed(s.Clip("the call was refused: " + err.Error())), err
		}
	}
	timeout := cmp.Or(t.Timeout, s.Timeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	own := *call // a tool that is abandoned keeps it
	if t.Builtin {
		own.Write = &store.Write{Workspace: call.Chat.Workspace()}
	}
	text, err := guard.Await(ctx, s.Crew, func() (string, error) { return t.Run(ctx, &own) })

	crash, panicked := errors.AsType[*guard.Panic](err)
	wait, waits := errors.AsType[*Wait](err)
	switch {
	case err == nil || waits:
		if waits {
			text = "(waiting for the outcome)"
		} else if strings.TrimSpace(text) == "" {
			text = "(no output)"
		}
		return Result{Text: s.Clip(text), Write: own.Write, Images: own.Images, Wait: wait}, nil
	case panicked:
		s.Logger.Error("errand: a tool panicked", "tool", t.Name, guard.Attr(err))
		result := unknown("the tool crashed")
		result.Detail = limit.Brief(fmt.Sprintf("panic: %v\n%s", crash.Value, crash.Stack), 4000)
		return result, err
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil:
		return unknown(fmt.Sprintf("the call timed out after %v", timeout)), err
	case errors.Is(err, errandtype.ErrUnavailable):
		s.Logger.Error("errand: a tool could not use the store", "tool", t.Name, "error", err)
		return Failed("storage is unavailable just now"), err
	case isTimeout(err) && !errors.Is(err, ErrUnknownOutcome) && !t.Builtin && !t.Repeatable(ctx, call):
		return unknown(s.Clip(err.Error())), err
	}
	result := Failed(s.Clip(err.Error()))
	result.Unknown = errors.Is(err, ErrUnknownOutcome)
	return result, err
}

// isTimeout reports whether a tool gave up waiting for a service, which may have acted all the same.
func isTimeout(err error) bool {
	failure, ok := errors.AsType[net.Error](err)
	return ok && failure.Timeout()
}

func unknown(what string) Result {
	result := Failed(what + "; whether it took effect is unknown")
	result.Unknown = true
	return result
}

// Clip cuts a result to what a model may be given, and says so if it did.
func (s *Set) Clip(text string) string {
	kept := limit.Bytes(text, s.MaxResultBytes)
	if len(kept) < len(text) {
		kept += fmt.Sprintf("\n[Truncated: this is the first %d of %d bytes.]", len(kept), len(text))
	}
	return strings.ToValidUTF8(kept, "\uFFFD")
}

func (s *Set) traceContent(ctx context.Context, span *telemetry.Span, call *Call, result Result) {
	if !span.WantsContent() {
		return
	}
	if mask, err := s.Masker(ctx, call.Chat.Workspace(), append([]model.Call{call.Call}, call.Siblings...)); err == nil {
		span.Content("gen_ai.tool.call.arguments", mask(call.Arguments))
		span.Content("gen_ai.tool.call.result", mask(result.Text))
	}
}
