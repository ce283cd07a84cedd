package gateway_test

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/gateway"
)

func quote(s string) string {
	quoted, _ := json.Marshal(s)
	return string(quoted)
}

// piece is a delta of one call. An empty index is left out.
func piece(index, id, name, arguments string) string {
	if index != "" {
		index = `"index":` + index + ","
	}
	return delta(fmt.Sprintf(`{"tool_calls":[{%s"id":%q,"function":{"name":%q,"arguments":%s}}]}`, index, id, name, quote(arguments)))
}

// summarize reads reply, and returns the text, calls and stop, or the error's class.
func summarize(t testing.TB, reply io.Reader) string {
	req := ask()
	req.Tools = []model.Tool{{Name: "f"}, {Name: "g"}, {Name: "look"}, {Name: "lookup"}}
	var partials []string
	req.OnText = func(text string) { partials = append(partials, text) }
	resp, err := (&stub{reply: func() io.Reader { return reply }}).provider(t, gateway.Config{}).Generate(t.Context(), req)
	if err != nil {
		return "error: " + string(model.ClassOf(err))
	}
	summary := resp.Message.Text
	for _, partial := range partials {
		if !strings.HasPrefix(summary, partial) {
			t.Errorf("the partial %q does not begin %q", partial, summary)
		}
	}
	for _, call := range resp.Message.Calls {
		summary += fmt.Sprintf("[%s %s %s]", call.ID, call.Name, call.Arguments)
	}
	if resp.Stop != model.StopDone {
		summary += " (" + string(resp.Stop) + ")"
	}
	return summary
}

const (
	one, two    = `{"k":1}`, `{"k":2}`
	both        = `[a f {"k":1}][b f {"k":2}]`
	unavailable = "error: unavailable"
)

var replies = map[string]struct{ body, want string }{
	"JSON after padding":   {"\uFEFF\n  \n" + hello, "Hello."},
	"JSON on many lines":   {strings.ReplaceAll(hello, "{", "{\n"), "Hello."},
	"a chunk on each line": {strings.ReplaceAll(say("a")+say("b")+end, "data: ", ""), "ab"},
	"CRLF":                 {strings.ReplaceAll(say("a")+say("b")+end, "\n", "\r\n"), "ab"},
	"no space after data":  {strings.ReplaceAll(say("a")+end, "data: ", "data:"), "a"},
	"no blank lines":       {strings.ReplaceAll(say("a")+say("b")+end, "\n\n", "\n"), "ab"},
	"no DONE":              {say("a") + strings.TrimSpace(finish("stop")), "a"},
	"DONE alone ends it":   {say("a") + done, "a"},
	"noise":                {": wait\n\nevent: ping\ndata: ping\n\ndata:\n\n" + event(`{"choices":[],"error":null}`) + event(`{"choices":null,"error":{}}`) + delta("null") + say("a") + end, "a"},
	"text after finish":    {say("a") + finish("stop") + say("b") + done, "ab"},
	"a cut trailer":        {say("a") + finish("stop") + `data: {"usa`, "a"},
	"a closing copy":       {say("a") + event(whole(`{"content":"a"}`)) + end, "a"},
	"messages as deltas":   {event(whole(`{"content":"a"}`)) + event(whole(`{"content":"b"}`)) + end, "ab"},
	"parts":                {whole(`{"content":[{"type":"reasoning","text":"x"},{"type":"text","text":"a"},"b"]}`), "ab"},
	"null content":         {whole(`{"content":null,"tool_calls":null,"refusal":null,"function_call":null}`), ""},
	"a split surrogate":    {say(`a\ud83d`) + say("") + say(`\ude00b`) + end, "a😀b"},
	"a split character":    {say("a\xc3") + say("\xa9") + end, "aé"},

	"think":          {say(`\n<th`) + say("ink>x</thi") + say(`nk>\n`) + say(`\na`) + end, "a"},
	"think whole":    {whole(`{"content":"<think>x</think> <thought>y</thought> a"}`), "a"},
	"think unclosed": {say("<think>x") + finish("length"), " (length)"},
	"think later":    {say("Use <think>x</think>") + end, "Use <think>x</think>"},
	"almost think":   {say(" <thin") + end, " <thin"},

	"refusal":        {delta(`{"refusal":"No"}`) + delta(`{"refusal":"."}`) + end, "No. (refusal)"},
	"length":         {say("a") + finish("length") + end, "a (length)"},
	"content filter": {`{"choices":[{"finish_reason":"content_filter"}]}`, " (filtered)"},

	"empty":              {"", unavailable},
	"no answer":          {done, unavailable},
	"no choices":         {`{"choices":[]}`, unavailable},
	"HTML":               {"<html>Wait</html>", unavailable},
	"cut JSON":           {hello[:20], unavailable},
	"cut stream":         {say("a") + finish(""), unavailable},
	"a garbled chunk":    {say("a") + event(`{"choi`) + end, unavailable},
	"cut arguments":      {piece("0", "a", "f", `{"k":`) + done, unavailable},
	"cut before them":    {piece("0", "a", "f", "") + done, unavailable},
	"finish with error":  {say("a") + finish("error") + done, unavailable},
	"an error event":     {say("a") + "event: error\ndata: oops\n\n" + end, unavailable},
	"error after finish": {say("a") + finish("stop") + event(`{"error":"oops"}`), unavailable},
	"error in a 200":     {`{"error":{"code":402}}`, "error: out of credit"},
	"error in a list":    {`[{"error":{"code":429}}]`, "error: rate limited"},
	"error in a choice":  {event(`{"choices":[{"error":{"code":429}}]}`), "error: rate limited"},
	"error and a reason": {event(`{"choices":[{"finish_reason":"error"}],"error":{"code":413}}`), "error: context too long"},
	"error as an object": {event(`{"object":"error","message":"no","code":400}`), "error: request refused"},

	"interleaved":        {piece("0", "a", "f", `{"k"`) + piece("1", "b", "f", `{"k"`) + piece("0", "", "", ":1}") + piece("1", "", "", ":2}") + end, both},
	"interleaved by id":  {piece("", "a", "f", `{"k"`) + piece("", "b", "f", `{"k"`) + piece("", "a", "f", ":1}") + piece("", "b", "f", ":2}") + end, both},
	"no index":           {piece("", "a", "f", `{"k"`) + piece("", "", "", ":1}") + piece("", "b", "f", two) + end, both},
	"one index":          {piece("-1", "a", "f", one) + piece("-1", "b", "f", "") + piece("-1", "", "f", two) + end, both},
	"gaps":               {piece("3", "a", "f", "") + piece("4", "", "", one) + piece("900000000", "b", "f", two) + end, both},
	"a late id":          {piece("0", "", "f", "") + piece("0", "a", "", one) + piece("1", "b", "", "") + piece("1", "", "f", two) + end, both},
	"an id on each":      {piece("0", "a", "f", "") + piece("0", "x", "", one) + piece("1", "b", "f", two) + end, both},
	"sent twice":         {piece("0", "a", "f", one) + piece("0", "a", "f", one) + piece("1", "b", "f", two) + piece("1", "", "f", "") + end, both},
	"placeholders":       {piece("0", "a", "f", "{}") + piece("0", "", "", one) + piece("1", "b", "f", two) + piece("1", "", "", "{}") + end, both},
	"a finish for each":  {piece("0", "a", "f", one) + finish("tool_calls") + piece("1", "b", "f", two) + end, both},
	"one id":             {piece("0", "a", "f", "") + piece("1", "a", "f", "") + piece("0", "a", "", one) + piece("1", "a", "", two) + end, `[a f {"k":1}][a f {"k":2}]`},
	"no id, one index":   {piece("0", "", "f", one) + piece("0", "", "f", one) + piece("0", "", "f", "") + piece("0", "", "", two) + end, `[ f {"k":1}][ f {"k":1}][ f {"k":2}]`},
	"names alone":        {piece("", "", "f", "") + piece("", "", "g", "") + end, "[ f {}][ g {}]"},
	"name in fragments":  {piece("0", "a", "lo", "") + piece("0", "", "ok", "") + piece("0", "", "up", one) + end, `[a lookup {"k":1}]`},
	"nested arguments":   {piece("0", "a", "f", `{"k":"\"}","l":`) + piece("0", "", "f", `{}`) + piece("0", "", "f", `}`) + end, `[a f {"k":"\"}","l":{}}]`},
	"an empty entry":     {delta(`{"content":"a","tool_calls":[{"index":0}]}`) + end, "a"},
	"cut at the limit":   {piece("0", "a", "f", `{"k`) + piece("1", "b", "f", "") + finish("length"), `[a f {"k][b f {] (length)`},
	"objects and null":   {whole(`{"tool_calls":[{"id":7,"function":{"name":"f","arguments":{"k":1}}},{"id":7,"function":{"name":"f","arguments":null}}]}`), `[7 f {"k":1}][7 f {}]`},
	"the old field name": {whole(`{"function_call":{"name":"f","arguments":"{}"}}`), "[ f {}]"},
}

func TestReplies(t *testing.T) {
	for name, c := range replies {
		t.Run(name, func(t *testing.T) {
			for _, r := range []io.Reader{strings.NewReader(c.body), iotest.OneByteReader(strings.NewReader(c.body))} {
				if got := summarize(t, r); got != c.want {
					t.Errorf("got %q, want %q", got, c.want)
				}
			}
		})
	}
}

func TestLargeReplies(t *testing.T) {
	text := strings.Repeat("x", 2<<20)
	if got := summarize(t, iotest.OneByteReader(strings.NewReader(say(text)+end))); got != text {
		t.Errorf("got %d bytes: %.40s", len(got), got)
	}
	if got := summarize(t, strings.NewReader(`{"a":`+strings.Repeat("[", 16<<20))); got != unavailable {
		t.Errorf("deep nesting: got %.40s", got)
	}
	if got := summarize(t, strings.NewReader(strings.Repeat(piece("", "", "f", one), 2000)+end)); got != "error: request refused" {
		t.Errorf("endless calls: got %.40s", got)
	}
}

func TestUsage(t *testing.T) {
	for _, chunks := range [][]string{
		{`{"usage":{"prompt_tokens":9,"completion_tokens":1}}`, `{"usage":{"prompt_tokens":9,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":4}}}`, `{"usage":{"prompt_tokens":0}}`},
		{`{"usage":{"prompt_tokens":9,"completion_tokens":2,"total_tokens":14,"prompt_cache_hit_tokens":4}}`},
		{`{"x_groq":{"usage":{"prompt_tokens":9.0,"completion_tokens":"5","cached_tokens":4}}}`},
	} {
		reply := event(`{"model":""}`) + event(`{"model":"m-1"}`) + finish("stop")
		for _, chunk := range chunks {
			reply += event(chunk)
		}
		resp, err := replying(reply).provider(t, gateway.Config{}).Generate(t.Context(), ask())
		if err != nil || resp.Model != "m-1" || resp.Usage != (model.Usage{Input: 9, Cached: 4, Output: 5}) {
			t.Errorf("%s: got %+v, %v", chunks, resp, err)
		}
	}
}

func TestFragmentsDoNotMatter(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		fragments := func(s string) (parts []string) {
			for part := range slices.Chunk([]rune(s), rapid.IntRange(1, 9).Draw(rt, "size")) {
				parts = append(parts, string(part))
			}
			return parts
		}
		want, stream := "A"+rapid.String().Draw(rt, "text"), ""
		for _, part := range fragments(rapid.SampledFrom([]string{"", "<think>a</b></think>\n"}).Draw(rt, "lead") + want) {
			stream += delta(`{"content":` + quote(part) + `}`)
		}
		indexing, repeat := rapid.IntRange(0, 2).Draw(rt, "indexing"), rapid.Bool().Draw(rt, "repeat")
		for i, value := range rapid.SliceOfN(rapid.StringMatching(`[{}"\\ a]*`), 0, 4).Draw(rt, "values") {
			index, id, name, arguments := []string{"", "0", fmt.Sprint(i)}[indexing], fmt.Sprint("c", i), "f", `{"k":{"v":`+quote(value)+`}}`
			want += fmt.Sprintf("[%s f %s]", id, arguments)
			for _, part := range fragments(arguments) {
				if stream += piece(index, id, name, part); !repeat {
					id, name = "", ""
				}
			}
		}
		if got := summarize(t, strings.NewReader(stream+end)); got != want {
			rt.Errorf("got %q, want %q", got, want)
		}
	})
}

// Whatever comes, it is a classed error or an answer that can be sent back.
func FuzzReply(f *testing.F) {
	for _, c := range replies {
		f.Add(c.body)
	}
	f.Add(detail(`"type":"t","text":"a"`) + detail(`"type":"t","signature":"s","x":{"y":[1,{}]}`) + delta(`{"content":[{"type":"thinking"}]}`) + end)
	f.Fuzz(func(t *testing.T, reply string) {
		req := ask()
		req.OnText = func(text string) {
			if !utf8.ValidString(text) {
				t.Errorf("the partial %q is not UTF-8", text)
			}
		}
		resp, err := replying(reply).provider(t, gateway.Config{}).Generate(t.Context(), req)
		if err != nil {
			if model.ClassOf(err) == "" {
				t.Errorf("%v has no class", err)
			}
			return
		}
		req.Messages = append(req.Messages, resp.Message)
		if body := sent(t, gateway.Config{}, req); !json.Valid([]byte(body)) || !utf8.ValidString(body+resp.Message.Text) {
			t.Errorf("sent %q", body)
		}
	})
}
