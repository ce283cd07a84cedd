package anthropic

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/tidwall/gjson"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/native"
	"github.com/errand/errand/model/internal/wire"
)

// A reader gathers the response to one request.
type reader struct {
	onText func(string)
	fresh  bool

	model       string
	blocks      []*block
	stop        sdk.StopReason
	explanation string // of a refusal

	uncached, cacheWritten, cacheRead, output int
}

// A block is a content block as it first came, and what a stream added to it.
type block struct {
	start     gjson.Result
	more      strings.Builder // text, thinking or arguments
	signature strings.Builder
}

func (r *reader) Whole(message gjson.Result) (*model.Response, error) {
	r.begin(message)
	r.end(message)
	if r.stop == "" {
		return nil, native.ErrMalformed
	}
	return r.answer()
}

func (r *reader) begin(message gjson.Result) {
	r.model = strings.Clone(message.Get("model").Str)
	for _, content := range message.Get("content").Array() {
		r.blocks = append(r.blocks, &block{start: content})
	}
	r.count(message.Get("usage"))
}

func (r *reader) end(outcome gjson.Result) {
	r.stop = cmp.Or(sdk.StopReason(outcome.Get("stop_reason").Str), r.stop)
	r.explanation = cmp.Or(outcome.Get("stop_details.explanation").Str, r.explanation)
}

// count takes the counts that are present. Each is a total so far.
func (r *reader) count(usage gjson.Result) {
	take := func(total *int, name string) {
		if count := usage.Get(name); count.Type == gjson.Number {
			*total = int(count.Int())
		}
	}
	take(&r.uncached, "input_tokens")
	take(&r.cacheWritten, "cache_creation_input_tokens")
	take(&r.cacheRead, "cache_read_input_tokens")
	take(&r.output, "output_tokens")
}

func (r *reader) answer() (*model.Response, error) {
	draft := native.Draft{Fresh: r.fresh}
	var passage strings.Builder // citations split one over several blocks
	for _, b := range r.blocks {
		if b.isText() {
			passage.WriteString(b.start.Get("text").Str)
			passage.WriteString(b.more.String())
			continue
		}
		part, err := b.part()
		if err != nil {
			return nil, err
		}
		draft.Add(native.Part{Text: passage.String()})
		draft.Add(part)
		passage.Reset()
	}
	draft.Add(native.Part{Text: passage.String()})

	answer := &model.Response{
		Model: r.model,
		Usage: model.Usage{Input: r.uncached + r.cacheWritten + r.cacheRead, Cached: r.cacheRead, Output: r.output},
	}
	switch r.stop {
	case sdk.StopReasonMaxTokens, sdk.StopReasonModelContextWindowExceeded:
		answer.Stop = model.StopLength
	case sdk.StopReasonRefusal:
		// A classifier stopped the answer, so what came before is not to be used.
		answer.Stop, draft = model.StopRefusal, native.Draft{Fresh: r.fresh}
		draft.Add(native.Part{Text: r.explanation})
	}
	var err error
	answer.Message, err = draft.Message(origin)
	return answer, err
}

func (b *block) isText() bool { return b.start.Get("type").Str == "text" }

func (b *block) part() (part native.Part, err error) {
	switch b.start.Get("type").Str {
	case "tool_use":
		arguments := cmp.Or(b.more.String(), b.start.Get("input").Raw)
		part.Call = &model.Call{ID: b.start.Get("id").Str, Name: b.start.Get("name").Str, Arguments: arguments}
	case "thinking":
		// Thinking that the output limit cut has no signature, and cannot go back.
		if signature := b.start.Get("signature").Str + b.signature.String(); signature != "" {
			thinking := b.start.Get("thinking").Str + b.more.String()
			part.Reasoning, err = json.Marshal(sdk.ThinkingBlockParam{Thinking: thinking, Signature: signature})
		}
	case "redacted_thinking":
		part.Reasoning, err = json.Marshal(sdk.RedactedThinkingBlockParam{Data: b.start.Get("data").Str})
	}
	return part, err
}

func (*reader) Failed(status int, header http.Header, body string) (*model.Response, error) {
	failure := wire.Classify(status, header, []byte(body))
	switch code := gjson.Get(body, "error.details.error_code").Str; {
	case strings.HasSuffix(code, "spend_limit_reached"), strings.Contains(failure.Message, "API usage limits"):
		failure.Class = model.NoCredit // these come as a 429 or a 400
	case strings.Contains(failure.Message, "blocked by content filtering"):
		return wire.Filtered(), nil
	}
	return nil, failure
}
