package errand

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/tidwall/gjson"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/turn/inbox"
	"github.com/errand/errand/internal/turn/tool"
)

// Ask accepts a message as HandleMessage does, and waits for the reply, which
// goes to no messenger. The turn goes on if ctx ends; asking again with the same
// ID, within seven days, waits for or returns the same reply. A turn that gives
// no answer returns a [*RunError].
func (a *Agent) Ask(ctx context.Context, m Message) (string, error) {
	outcome, err := a.ask(ctx, m, nil, "")
	return outcome.Text, err
}

func (a *Agent) ask(ctx context.Context, m Message, schema json.RawMessage, goType string) (inbox.Outcome, error) {
	admitted, err := a.admit(ctx, m)
	if err != nil {
		return inbox.Outcome{}, err
	}
	admitted.Schema, admitted.Type = schema, goType
	outcome, err := a.engine.Intake.Ask(ctx, admitted)
	if err == nil && outcome.Failure != nil {
		return inbox.Outcome{}, runError(outcome)
	}
	return outcome, err
}

// AskFor is [Agent.Ask] for an answer of type T, whose schema is inferred as for
// [DefineTool]. The model may use its tools first. An answer that does not fit is
// asked for again, twice at most. Whatever keeps the turn from giving a whole T is
// a [*RunError], whose Reason tells a refusal, a cut answer and a pending approval apart.
func AskFor[T any](ctx context.Context, agent *Agent, m Message) (T, error) {
	schema, err := tool.Infer[T]()
	if err != nil {
		return *new(T), fmt.Errorf("errand: AskFor has no schema for %v: %w", reflect.TypeFor[T](), err)
	}
	if gjson.GetBytes(schema, "properties").Exists() {
		return askFor[T](ctx, agent, m, schema)
	}
	// Providers want an object with named fields at the top.
	schema, err = tool.Infer[wrapped[T]]()
	if err != nil {
		return *new(T), err
	}
	answer, err := askFor[wrapped[T]](ctx, agent, m, schema)
	return answer.Value, err
}

type wrapped[T any] struct {
	Value T `json:"value"`
}

func askFor[T any](ctx context.Context, agent *Agent, m Message, schema json.RawMessage) (value T, err error) {
	goType := chat.Digest(reflect.TypeFor[T]().String(), string(schema))
	agent.engine.Runner.Decoders.Store(goType, func(text string) error { return json.Unmarshal([]byte(text), new(T)) })
	outcome, err := agent.ask(ctx, m, schema, goType)
	switch {
	case err != nil:
		return value, err
	case outcome.Asks:
		return value, &RunError{Reason: ReasonApproval, Notice: outcome.Text}
	case outcome.Value == "":
		return value, &RunError{Reason: ReasonMalformed, Detail: "a message with this ID was answered in words"}
	}
	if err := json.Unmarshal([]byte(outcome.Value), &value); err != nil {
		return *new(T), &RunError{Reason: ReasonMalformed, Detail: err.Error()}
	}
	return value, nil
}
