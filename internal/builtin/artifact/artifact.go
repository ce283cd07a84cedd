// Package artifact is the tool with which the model makes a file for its user.
package artifact

import (
	"context"
	"encoding/base64"
	"errors"
	"strings"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/deliver"
	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/internal/workspace/files"
)

const toolName = "artifact_create"

type args struct {
	Filename string `json:"filename"`
	Content  string `json:"content"`
	Encoding string `json:"encoding,omitempty" jsonschema:"base64 for binary content"`
}

type result struct {
	Filename string `json:"filename"`
	Bytes    int    `json:"bytes"`
	Status   string `json:"status"`
}

// Tool returns artifact_create.
func Tool(store *files.Files, letters *deliver.Outbox, events *deliver.Events) *tool.Tool {
	return tool.Builtin(toolName, "Create a file and send it to the user.",
		func(ctx context.Context, call *tool.Call, in args) (result, error) {
			name := strings.TrimSpace(in.Filename)
			if err := files.CheckName(name); err != nil {
				return result{}, err
			}
			content, err := in.decode()
			if err != nil {
				return result{}, err
			}
			if err := store.PutArtifact(ctx, call.Write, call.Chat, name, content); err != nil {
				return result{}, err
			}
			events.Emit(call.Write, call.Scope, deliver.Event{Kind: deliver.ArtifactCreated, Name: name, Content: content})
			err = letters.Document(ctx, call.Write, deliver.Letter{To: call.Chat, Filename: name, Content: content, Task: call.Task, Trace: call.Trace})
			if errors.Is(err, errandtype.ErrNoDocuments) {
				return result{name, len(content), "stored, but this chat cannot receive files"}, nil
			}
			return result{name, len(content), "queued for delivery"}, err
		})
}

func (in args) decode() ([]byte, error) {
	switch strings.ToLower(strings.TrimSpace(in.Encoding)) {
	case "", "text", "utf-8", "utf8":
		return []byte(in.Content), nil
	case "base64":
		content, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(in.Content), ""), "="))
		if err != nil {
			return nil, errors.New("content is not valid base64")
		}
		return content, nil
	}
	return nil, errors.New(`encoding must be "base64", or left out for text`)
}
