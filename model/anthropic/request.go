package anthropic

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/native"
)

// defaultMaxTokens stands in for the output limit that the API requires. An
// answer that may be longer is streamed, so that its connection is never idle
// for many minutes.
const defaultMaxTokens = 16000

type tool struct {
	Name         string          `json:"name"`
	Description  string          `json:"description,omitempty"`
	InputSchema  json.RawMessage `json:"input_schema"`
	CacheControl any             `json:"cache_control,omitempty"`
}

// encode returns the request's body. A fresh one holds no earlier thinking.
func (p *Provider) encode(req *model.Request, fresh bool) ([]byte, error) {
	name := req.Model
	if name == "" || name == model.Auto {
		name = DefaultModel
	}
	maxTokens := cmp.Or(req.Settings.MaxOutputTokens, defaultMaxTokens)
	fields := native.Fields{"model": name, "max_tokens": maxTokens, "cache_control": native.Fields{"type": "ephemeral"}}
	if req.OnText != nil || maxTokens > defaultMaxTokens {
		fields["stream"] = true
	}
	setEffort(fields, name, req.Settings.ReasoningEffort, maxTokens)
	native.Merge(fields, p.extra)

	// The top-level mark caches the conversation. Those after the tools and the
	// system prompt let other conversations share that much.
	mark := fields["cache_control"]
	if len(req.Tools) > 0 {
		tools := make([]tool, len(req.Tools))
		for i, t := range req.Tools {
			tools[i] = tool{Name: t.Name, Description: t.Description, InputSchema: t.Schema}
		}
		tools[len(tools)-1].CacheControl = mark
		fields["tools"] = tools
	}
	if !blank(req.System) {
		system := textBlock(req.System)
		if mark != nil {
			system["cache_control"] = mark
		}
		fields["system"] = []native.Fields{system}
	}

	messages, err := encodeMessages(req.Messages, settleThinking(fields, req.Messages, fresh))
	if err != nil {
		return nil, err
	}
	return native.Body(fields, "messages", messages)
}

// blank reports whether the API would refuse the text as a block.
func blank(text string) bool { return strings.TrimSpace(text) == "" }
