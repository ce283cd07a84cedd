package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/typed"
	"github.com/errand/errand/model/internal/wire"
)

const (
	maxTokens           = "max_tokens"
	maxCompletionTokens = "max_completion_tokens"
	streamOptions       = "stream_options"
)

// An encoder writes the requests for one server.
type encoder struct {
	address    string
	limitField string
	replaced   map[string]bool // the names in Config.ExtraFields
	extra      []byte          // their members, each after a comma
	streaming  []byte          // the members that ask for a stream
	quirks     quirks          // those of the server
}

func newEncoder(cfg Config, endpoint *url.URL) (encoder, error) {
	host := "." + endpoint.Hostname()
	e := encoder{
		address:    address(endpoint),
		limitField: cfg.MaxTokensField,
		replaced:   map[string]bool{},
		streaming:  []byte(`,"stream":true`),
		quirks:     matching(byHost, endpoint.Hostname()),
	}
	switch e.limitField {
	case maxTokens, maxCompletionTokens:
	case "":
		e.limitField = maxTokens
		if strings.HasSuffix(host, ".openai.com") || strings.HasSuffix(host, ".azure.com") {
			e.limitField = maxCompletionTokens
		}
	default:
		return e, fmt.Errorf("gateway: Config.MaxTokensField is %q, not %q or %q", e.limitField, maxTokens, maxCompletionTokens)
	}
	return e, e.addFields(cfg.ExtraFields)
}

func (e *encoder) addFields(extra map[string]any) error {
	if extra[maxTokens] != nil && extra[maxCompletionTokens] != nil {
		return errors.New("gateway: Config.ExtraFields has both max_tokens and max_completion_tokens")
	}
	fields := map[string]any{streamOptions: map[string]bool{"include_usage": true}}
	maps.Copy(fields, extra)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if slices.Contains([]string{"model", "messages", "tools", "stream", "n"}, name) {
			return fmt.Errorf("gateway: Config.ExtraFields cannot set %q", name)
		}
		e.replaced[name] = true
		if fields[name] == nil {
			continue
		}
		value, err := json.Marshal(fields[name])
		if err != nil {
			return fmt.Errorf("gateway: Config.ExtraFields[%q]: %w", name, err)
		}
		switch name {
		case streamOptions:
			e.streaming = appendMember(e.streaming, name, value)
			continue
		case maxTokens, maxCompletionTokens:
			e.limitField = name
		}
		e.extra = appendMember(e.extra, name, value)
	}
	return nil
}

// origin names who may see an answer's opaque data again.
func (e *encoder) origin(modelName string) string { return e.address + " " + modelName }

// fill writes req into b as JSON.
func (e *encoder) fill(b *body, req *model.Request, d dialect) {
	if e.replaced["cache_control"] { // the program's own mark may not go with ours
		d.quirks &^= cacheMarks
	}
	system := req.System
	if req.Format != nil && (d.has(formatInWords) || e.replaced["response_format"]) {
		system, d.quirks = typed.Prompt(req), d.quirks|formatInWords
	}
	// The messages come last, so that they can be appended to the rest.
	b.text = appendTools(appendString(b.text[:0], `{"model":`, req.Model), req.Tools)
	b.text = append(e.appendSettings(b.text, req, d.quirks), `,"messages":[`...)
	if system != "" {
		b.text = append(b.text, `{"role":"system","content":`...)
		b.text = append(d.appendContent(b.text, nil, system, nil, d.has(cacheMarks)), '}')
	}
	b.pieces = d.appendMessages(slices.Grow(b.pieces[:0], len(req.Messages)+1), req.Messages)
	if system == "" && len(b.pieces) > 0 {
		b.pieces[0] = b.pieces[0][len(","):]
	}
	b.pieces = append(b.pieces, closeBoth)
}

func appendTools(b []byte, tools []model.Tool) []byte {
	if len(tools) == 0 {
		return b
	}
	b = append(b, `,"tools":[`...)
	for _, tool := range tools {
		b = appendString(b, `{"type":"function","function":{"name":`, tool.Name)
		b = appendString(b, `,"description":`, tool.Description)
		if len(tool.Schema) > 0 {
			b = appendMember(b, "parameters", tool.Schema)
		}
		b = append(b, "}},"...)
	}
	return closeList(b)
}

func (e *encoder) appendSettings(b []byte, req *model.Request, q quirks) []byte {
	s := req.Settings
	if q.has(effortUnsaid) {
		s.ReasoningEffort = ""
	} else if q.has(effortNone) {
		s.ReasoningEffort = cmp.Or(s.ReasoningEffort, "none")
	}
	if s.MaxOutputTokens > 0 && !e.replaced[e.limitField] {
		b = strconv.AppendInt(appendMember(b, e.limitField, nil), int64(s.MaxOutputTokens), 10)
	}
	if s.Temperature != nil && !e.replaced["temperature"] {
		b = strconv.AppendFloat(append(b, `,"temperature":`...), *s.Temperature, 'g', -1, 64)
	}
	if s.ReasoningEffort != "" && !e.replaced["reasoning_effort"] {
		b = appendString(b, `,"reasoning_effort":`, s.ReasoningEffort)
	}
	if req.Format != nil && !q.has(formatInWords) {
		format, _ := json.Marshal(typed.ForOpenAI(req.Format)) // Generate has checked the schema
		b = append(append(append(b, `,"response_format":{"type":"json_schema","json_schema":`...), format...), '}')
	}
	if req.CacheKey != "" && q.has(cacheKey) && !e.replaced["prompt_cache_key"] {
		b = appendString(b, `,"prompt_cache_key":`, wire.CacheKey(req))
	}
	if req.OnText != nil {
		b = append(b, e.streaming...)
	}
	return append(b, e.extra...)
}

// appendString appends some literal JSON, and then text as a JSON string.
func appendString(b []byte, literal, text string) []byte {
	return gjson.AppendJSONString(append(b, literal...), text)
}

// appendMember adds a member to an object that has one already.
func appendMember(b []byte, name string, value []byte) []byte {
	return append(append(appendString(b, ",", name), ':'), value...)
}

// closeList ends a list whose last item was followed by a comma.
func closeList(b []byte) []byte { return append(b[:len(b)-1], ']') }
