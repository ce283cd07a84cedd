package errandtest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/errand/errand/model"
)

// An Answer is one response of a model. On its own it is a [model.Provider]
// that answers every request.
type Answer func(ctx context.Context, req *model.Request) (*model.Response, error)

// Generate calls a, and streams its text by the word if the request asks for that.
func (a Answer) Generate(ctx context.Context, req *model.Request) (*model.Response, error) {
	resp, err := a(ctx, req)
	if err == nil && req.OnText != nil {
		end := 0
		for word := range strings.SplitAfterSeq(resp.Message.Text, " ") {
			end += len(word)
			req.OnText(resp.Message.Text[:end])
		}
	}
	return resp, err
}

// Respond answers with resp, whatever is asked.
func Respond(resp model.Response) Answer {
	resp.Message.Role = model.RoleAssistant
	return func(context.Context, *model.Request) (*model.Response, error) { return new(resp), nil }
}

// Say answers with text.
func Say(text string) Answer { return Respond(model.Response{Message: model.Message{Text: text}}) }

// Call answers with a call of a tool. arguments is JSON.
func Call(name, arguments string) Answer { return Calls(model.Call{Name: name, Arguments: arguments}) }

// Calls answers with several calls in one step.
func Calls(calls ...model.Call) Answer {
	return Respond(model.Response{Message: model.Message{Calls: calls}})
}

// Fail answers with an error of the given class.
func Fail(class model.Class) Answer {
	return func(context.Context, *model.Request) (*model.Response, error) {
		return nil, &model.Error{Class: class, Message: "the script says so"}
	}
}

// A Model gives its answers in order, and records what it is asked.
type Model struct {
	mu       sync.Mutex
	answers  []Answer
	requests []model.Request
}

// Script returns a model with the given answers. A request that finds none left
// fails, and so does the test if the agent came from [Start].
func Script(answers ...Answer) *Model { return &Model{answers: answers} }

// Then adds answers.
func (m *Model) Then(answers ...Answer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.answers = append(m.answers, answers...)
}

var errScriptOver = errors.New("errandtest: the model was asked more often than its script allows")

// Generate gives the next answer.
func (m *Model) Generate(ctx context.Context, req *model.Request) (*model.Response, error) {
	m.mu.Lock()
	kept := *req
	kept.Messages, kept.OnText = slices.Clone(req.Messages), nil
	m.requests = append(m.requests, kept)
	if len(m.answers) == 0 {
		m.mu.Unlock()
		return nil, errScriptOver
	}
	answer := m.answers[0]
	m.answers = m.answers[1:]
	m.mu.Unlock()
	return answer.Generate(ctx, req)
}

// Requests returns every request so far.
func (m *Model) Requests() []model.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Last returns the latest request, or a zero one.
func (m *Model) Last() model.Request {
	if all := m.Requests(); len(all) > 0 {
		return all[len(all)-1]
	}
	return model.Request{}
}

// Transcript returns all the text of a request, for a test to search.
func Transcript(req model.Request) string {
	var text strings.Builder
	fmt.Fprintf(&text, "system: %s\n", req.System)
	for _, m := range req.Messages {
		fmt.Fprintf(&text, "%s: %s\n", m.Role, m.Text)
		for _, call := range m.Calls {
			fmt.Fprintf(&text, "call: %s %s\n", call.Name, call.Arguments)
		}
	}
	return text.String()
}

// checkRequest refuses what a strict provider would.
func checkRequest(req *model.Request) error {
	if len(req.Messages) == 0 || req.Messages[0].Role != model.RoleUser || req.Messages[len(req.Messages)-1].Role == model.RoleAssistant {
		return errors.New("it does not start with a user's message, or ends with an answer")
	}
	var open []model.Call
	ids := map[string]bool{"": true}
	for i, m := range req.Messages {
		if strings.TrimSpace(m.Text) == "" && len(m.Calls)+len(m.Attachments) == 0 {
			return fmt.Errorf("message %d is empty", i)
		}
		if (m.Role == model.RoleTool) != (len(open) > 0) || len(open) > 0 && open[0].ID != m.CallID {
			return fmt.Errorf("at message %d, calls and results do not pair up", i)
		}
		if m.Role == model.RoleTool {
			open = open[1:]
			continue
		}
		open = m.Calls
		for _, call := range m.Calls {
			var object map[string]json.RawMessage
			if ids[call.ID] || call.Name == "" || json.Unmarshal([]byte(call.Arguments), &object) != nil || object == nil {
				return fmt.Errorf("message %d has a call with a used id, no name, or arguments that are no object", i)
			}
			ids[call.ID] = true
		}
	}
	if len(open) > 0 {
		return errors.New("the last call has no result")
	}
	return nil
}
