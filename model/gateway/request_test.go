package gateway_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/gateway"
)

func TestRequestForm(t *testing.T) {
	png := model.Attachment{ContentType: "image/png", Data: []byte("png")}
	pdf := model.Attachment{Name: `"a".pdf`, ContentType: "application/pdf", Data: []byte("pdf")}
	req := &model.Request{
		Model:  model.Auto,
		System: "Be brief.",
		Tools:  []model.Tool{{Name: "f", Description: "Does it", Schema: json.RawMessage(`{"type":"object"}`)}},
		Messages: []model.Message{
			{Role: model.RoleUser, Text: "Look", Attachments: []model.Attachment{png, pdf}},
			{Role: model.RoleAssistant, Calls: []model.Call{{ID: "a", Name: "f", Arguments: "{}"}, {ID: "b", Name: "f", Arguments: "{}"}}},
			{Role: model.RoleTool, CallID: "a", Text: "one\ntwo", Attachments: []model.Attachment{png}},
			{Role: model.RoleTool, CallID: "b", Text: "no", IsError: true},
			{Role: model.RoleAssistant, Text: "Again", Calls: []model.Call{{ID: "c", Name: "f", Arguments: "{}"}}},
			{Role: model.RoleTool, CallID: "c"},
			{Role: model.RoleUser, Attachments: []model.Attachment{png}},
		},
	}
	for i := range req.Messages {
		req.Messages[i].Slot = new(model.Slot)
	}
	const image = `{"type":"image_url","image_url":{"url":"data:image/png;base64,cG5n"}}`
	const function = `"type":"function","function":{"name":"f","arguments":"{}"}`
	for range 2 { // the second time from the slots
		sameJSON(t, sent(t, gateway.Config{}, req), `{"model":"auto","messages":[
			{"role":"system","content":"Be brief."},
			{"role":"user","content":[{"type":"text","text":"Look"},`+image+`,
				{"type":"file","file":{"filename":"\"a\".pdf","file_data":"data:application/pdf;base64,cGRm"}}]},
			{"role":"assistant","tool_calls":[{"id":"a",`+function+`},{"id":"b",`+function+`}]},
			{"role":"tool","tool_call_id":"a","content":"one\ntwo"},
			{"role":"tool","tool_call_id":"b","content":"Error: no"},
			{"role":"assistant","content":"Noted."},
			{"role":"user","content":[{"type":"text","text":"The tool results above came with these files."},`+image+`]},
			{"role":"assistant","content":"Again","tool_calls":[{"id":"c",`+function+`}]},
			{"role":"tool","tool_call_id":"c","content":""},
			{"role":"assistant","content":"Noted."},
			{"role":"user","content":[`+image+`]}],
			"tools":[{"type":"function","function":{"name":"f","description":"Does it","parameters":{"type":"object"}}}]}`)
	}
}

func TestSettings(t *testing.T) {
	const usage = `"stream_options":{"include_usage":true}`
	for want, cfg := range map[string]gateway.Config{
		`"max_tokens":9,"temperature":0,` + usage:            {},
		`"max_completion_tokens":9,"temperature":0,` + usage: {BaseURL: "https://api.openai.com/v1"},
		`"max_completion_tokens":9`:                          {MaxTokensField: "max_completion_tokens", ExtraFields: map[string]any{"temperature": nil, "stream_options": nil}},
		`"max_completion_tokens":5,"temperature":1,` + usage: {ExtraFields: map[string]any{"max_completion_tokens": 5, "temperature": 1}},
	} {
		req := ask()
		req.Settings = model.Settings{MaxOutputTokens: 9, Temperature: new(0.0), ReasoningEffort: "low"}
		req.OnText = func(string) {}
		sameJSON(t, sent(t, cfg, req), `{"model":"m","messages":[{"role":"user","content":"hi"}],"reasoning_effort":"low","stream":true,`+want+`}`)
	}
}

func TestAnyTextStaysText(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		text := rapid.StringN(1, -1, -1).Draw(rt, "text")
		var got struct {
			Model    string
			Messages []struct{ Content string }
		}
		err := json.Unmarshal([]byte(sent(t, gateway.Config{}, &model.Request{Model: text, System: text, Messages: []model.Message{user(text)}})), &got)
		if err != nil || got.Model != text || got.Messages[0].Content != text || got.Messages[1].Content != text {
			rt.Errorf("got %+v, %v", got, err)
		}
	})
}

// followUp returns the request that goes on from the answer in reply.
func followUp(t testing.TB, reply string) *model.Request {
	t.Helper()
	req := ask()
	resp, err := replying(reply).provider(t, gateway.Config{}).Generate(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	resp.Message.Slot = new(model.Slot)
	req.Messages = append(req.Messages, resp.Message)
	for _, call := range resp.Message.Calls {
		req.Messages = append(req.Messages, model.Message{Role: model.RoleTool, CallID: call.ID, Text: "ok", Slot: new(model.Slot)})
	}
	return req
}

func detail(members string) string { return delta(`{"reasoning_details":[{` + members + `}]}`) }

func TestReasoningGoesBackToItsOriginAlone(t *testing.T) {
	for name, c := range map[string]struct{ reply, want string }{
		"whole": {
			whole(`{"content":"Hi","reasoning":"MIND","reasoning_content":"","annotations":[],"reasoning_details":[{"text":"a"},{"text":"b"}]}`),
			`"content":"Hi","reasoning":"MIND","reasoning_content":"","reasoning_details":[{"text":"a"},{"text":"b"}]`,
		},
		"fragments": {
			delta(`{"reasoning_content":""}`) + delta(`{"reasoning_content":"MI"}`) + delta(`{"reasoning_content":"ND"}`) + delta(`{"content":"Hi","reasoning_content":null}`) + end,
			`"content":"Hi","reasoning_content":"MIND"`,
		},
		"details": {
			detail(`"type":"t","index":0,"text":"MI","signature":""`) + detail(`"type":"t","index":0,"text":"ND"`) + detail(`"type":"t","index":0,"signature":"s"`) +
				detail(`"type":"t","index":0,"text":"next"`) + detail(`"type":"e","data":"x"`) + detail(`"type":"e","data":"y"`) + delta(`{"content":"Hi","reasoning_details":[]}`) + end,
			`"content":"Hi","reasoning_details":[{"type":"t","index":0,"text":"MIND","signature":"s"},{"type":"t","index":0,"text":"next"},{"type":"e","data":"x"},{"type":"e","data":"y"}]`,
		},
		"parts": {
			strings.Repeat(delta(`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"MIND"}]}]}`), 2) + say("Hi") + end,
			`"content":[{"type":"thinking","thinking":[{"type":"text","text":"MINDMIND"}]},{"type":"text","text":"Hi"}]`,
		},
		"tags": {whole(`{"content":"<think>MIND</think>\nHi"}`), `"content":"<think>MIND</think>\nHi"`},
		"a late signature": {
			piece(`0`, "a", "f", "{}") + piece(`1`, "b", "f", "{}") + delta(`{"tool_calls":[{"index":0,"extra_content":{"google":{"thought_signature":"MIND"}}}]}`) + end,
			`"tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{}"},"extra_content":{"google":{"thought_signature":"MIND"}}},
				{"id":"b","type":"function","function":{"name":"f","arguments":"{}"}}]`,
		},
		"an unusual id": {
			piece(`0`, "MIND.f:0", "f", "{}") + end,
			`"tool_calls":[{"id":"MIND.f:0","type":"function","function":{"name":"f","arguments":"{}"}}]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			req := followUp(t, c.reply)
			sameJSON(t, gjson.Get(sent(t, gateway.Config{}, req), "messages.1").Raw, `{"role":"assistant",`+c.want+`}`)
			elsewhere := sent(t, gateway.Config{BaseURL: "http://other.test/v1"}, req)
			req.Model = "other"
			if both := elsewhere + sent(t, gateway.Config{}, req); strings.Contains(both, "MIND") {
				t.Errorf("another origin got %s", both)
			}
		})
	}
}

func TestAChangedPrefixDropsOnlyWhatSignsIt(t *testing.T) {
	for members, want := range map[string]bool{
		`"reasoning":"MIND","reasoning_details":[{"text":"MIND","signature":"s"}]`: false,
		`"reasoning_details":[{"data":"MIND","format":"anthropic-claude-v1"}]`:     false,
		`"thinking_blocks":[{"thinking":"MIND"}]`:                                  false,
		`"reasoning_details":[{"data":"MIND","format":"google-gemini-v1"}]`:        true,
		`"reasoning_content":"MIND"`:                                               true,
	} {
		req := followUp(t, whole(`{"content":"Hi",`+members+`}`))
		sent(t, gateway.Config{}, req) // fills the slot
		req.Messages[1].PrefixChanged = true
		if got := sent(t, gateway.Config{}, req); strings.Contains(got, "MIND") != want {
			t.Errorf("sent %s", got)
		}
	}
}

func TestAnotherModelsCallsAreMadeLegal(t *testing.T) {
	for base, c := range map[string]struct{ id, signature string }{
		"http://other.test":         {`^[\w-]{1,40}$`, ""},
		"https://api.mistral.ai/v1": {`^[a-zA-Z0-9]{9}$`, ""},
		"https://generativelanguage.googleapis.com/v1beta/openai": {`^[\w-]{1,40}$`, "skip_thought_signature_validator"},
	} {
		req := followUp(t, piece("0", "f:0", "no such.tool", "{}")+piece("1", "call_1234", "f", "{}")+end)
		messages := gjson.Get(sent(t, gateway.Config{BaseURL: base}, req), "messages")
		for i, call := range messages.Get("1.tool_calls").Array() {
			id, name := call.Get("id").Str, call.Get("function.name").Str
			if !regexp.MustCompile(c.id).MatchString(id) || id != messages.Get(fmt.Sprint(2+i, ".tool_call_id")).Str || strings.ContainsAny(name, " .") {
				t.Errorf("%s: sent %s", base, messages)
			}
		}
		if got := messages.Get("1.tool_calls.0.extra_content.google.thought_signature").Str; got != c.signature {
			t.Errorf("%s: signed with %q", base, got)
		}
	}
}
