// Package demo is a rule-based stand-in for a language model, with which the
// errand program can be tried without a key.
package demo

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/model"
)

// Connect says how to get a real model.
const Connect = "To connect a real one, set OPENAI_API_KEY or ANTHROPIC_API_KEY, or OPENAI_BASE_URL for a gateway or a local server."

// Suggestions are messages that the model understands.
var Suggestions = []string{
	"Remember that my name is Ada",
	"What do you remember?",
	"Remind me in 10 seconds to stretch",
	"Write a file notes.txt with hello",
}

var help = "I am a demo model: a few fixed rules, and no AI. " + Connect +
	"\n\nUntil then, try:\n\n- " + strings.Join(Suggestions, "\n- ")

// An answer of any length streams in at most maxPieces pieces, a pace apart.
const (
	pace      = 20 * time.Millisecond
	maxPieces = 60
)

// Model is a [model.Provider]. It looks only at the turn in progress.
type Model struct{}

// Generate calls a tool for a message that a rule matches, and then words its result.
func (Model) Generate(ctx context.Context, req *model.Request) (*model.Response, error) {
	answer := respond(req.Messages)
	answer.Role = model.RoleAssistant
	if req.OnText != nil {
		if err := stream(ctx, answer.Text, req.OnText); err != nil {
			return nil, err
		}
	}
	return &model.Response{Message: answer, Model: "demo"}, nil
}

func respond(messages []model.Message) model.Message {
	var header, text string
	for _, m := range slices.Backward(messages) {
		if m.Role == model.RoleUser {
			header, text, _ = strings.Cut(m.Text, "\n") // the agent's line, with the time
			break
		}
	}
	if strings.Contains(header, "| Scheduled task") {
		return model.Message{Text: "Reminder: " + text}
	}
	act, ok := match(strings.TrimSpace(text))
	switch last := messages[len(messages)-1]; {
	case !ok:
		return model.Message{Text: help}
	case last.IsError:
		return model.Message{Text: "That did not work. " + last.Text}
	case last.Role == model.RoleTool:
		return model.Message{Text: act.report(last.Text)}
	}
	arguments, _ := json.Marshal(act.arguments) // strings and numbers always encode
	return model.Message{Calls: []model.Call{{Name: act.tool, Arguments: string(arguments)}}}
}

func stream(ctx context.Context, text string, onText func(string)) error {
	words := strings.SplitAfter(text, " ")
	end := 0
	for piece := range slices.Chunk(words, 1+len(words)/maxPieces) {
		end += len(strings.Join(piece, ""))
		onText(text[:end])
		select {
		case <-time.After(pace):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
