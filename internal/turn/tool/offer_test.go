package tool_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/model"
)

func setOf(t testing.TB, names ...string) *tool.Set {
	set := &tool.Set{}
	for _, name := range names {
		if err := set.Add(&tool.Tool{Tool: model.Tool{Name: name}}, name != "aside"); err != nil {
			t.Fatal(err)
		}
	}
	return set
}

func TestRightsDecideWhatIsOfferedAndFound(t *testing.T) {
	set := setOf(t, "pay", "look_up", "LookUp", "look", "aside")
	for _, c := range []struct {
		rights  tool.Rights
		offered string
		finds   map[string]string
	}{
		{nil, "pay look_up LookUp look", map[string]string{
			"functions.pay": "pay", "Pay": "pay", "functions.look_up:0": "look_up", "pay<|channel|>commentary": "pay", "lookup": "", "shop.pay": "",
		}},
		{tool.Rights{{"look*", "look"}}, "look_up look", map[string]string{"pay": "", "Pay": "", "LookUp": "look_up", "aside": "aside"}},
		{tool.Rights{{"*", "!look*"}}, "pay LookUp", map[string]string{"look": ""}},
		{tool.Rights{{"*", "!pay"}, {"p?y", "look"}}, "look", map[string]string{"pay": ""}},
		{tool.Rights{{}}, "", map[string]string{"pay": ""}},
	} {
		var offered []string
		for _, o := range set.Offered(c.rights).Tools {
			offered = append(offered, o.Name)
		}
		if strings.Join(offered, " ") != c.offered {
			t.Errorf("%v offers %v, want %s", c.rights, offered, c.offered)
		}
		for name, want := range c.finds {
			found, err := set.Resolve(name, c.rights)
			if want != "" && (err != nil || found.Name != want) {
				t.Errorf("%v finds %v (%v) for %s, want %s", c.rights, found, err, name, want)
			}
			if want == "" && (err == nil || !strings.HasSuffix(err.Error(), strings.Join(offered, ", "))) {
				t.Errorf("%v gives the error %v for %s, want one that lists %v", c.rights, err, name, offered)
			}
		}
	}
}

func TestSchemasAreOfferedAsEveryProviderTakesThem(t *testing.T) {
	for given, want := range map[string]string{
		`{"type":"object"}`: `{"properties":{},"type":"object"}`,
		`{"type":"object","properties":{"z":true,"a":{"type":["null","array"]}},"additionalProperties":false}`: `{"type":"object","properties":{"z":{},"a":{"type":"array","items":{}}},"additionalProperties":false}`,
		`{"type":"object","oneOf":[{"properties":{"id":{}}},{"properties":{"name":{"default":true}}}]}`:        `{"properties":{"id":{},"name":{"default":true}},"type":"object"}`,
	} {
		set := &tool.Set{}
		err := set.Add(&tool.Tool{Tool: model.Tool{Name: "t", Schema: json.RawMessage(given)}}, true)
		if err != nil {
			t.Fatal(err)
		}
		if got := string(set.Offered(nil).Tools[0].Schema); got != want {
			t.Errorf("%s is offered as %s, want %s", given, got, want)
		}
	}
	got, err := tool.Infer[struct {
		Cell any
		Row  []any
	}]()
	if want := `{"Cell":{},"Row":{"type":"array","items":{}}}`; !strings.Contains(string(got), want) {
		t.Errorf("inferred %s (%v), want %s in it", got, err, want)
	}
}

func TestCallsWrittenAsText(t *testing.T) {
	offered := []model.Tool{{Name: "lookup"}}
	for _, text := range []string{
		"<tool_call>\n<function=lookup>\n<parameter=key>\none\n</parameter>\n</function>\n</tool_call>",
		`<tool_call>{"name": "lookup", "arguments": {"key": "one"}}</tool_call>`,
		`<tool_call>{"name": "lookup", "argu`,
		"<tool_call>lookup\n<arg_key>key</arg_key>\n<arg_value>one</arg_value>\n</tool_call>",
		`<function=lookup>{"key":"one"}</function>`,
		`<function_calls><invoke name="lookup"></invoke></function_calls>`,
		`[TOOL_CALLS]lookup[ARGS]{"key":"one"}`,
		`<|python_tag|>{"name":"lookup","parameters":{}}`,
		"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>lookup<｜tool▁sep｜>{}<｜tool▁call▁end｜>",
		`<|channel|>commentary to=functions.lookup <|constrain|>json<|message|>{"key":"one"}`,
		`{"name":"lookup","parameters":{"key":"one"}}; {"name":"lookup","parameters":{}}`,
		`{"tool_calls":[{"type":"function","function":{"name":"lookup","arguments":"{}"}}]}`,
		"```json\n{\"name\": \"lookup\", \"arguments\": {}}\n```",
		"```tool_code\nprint(default_api.lookup(key='one'))\n```",
		`[lookup(key="one")]`, `functions.lookup({"key":"one"})`, `lookup {"key":"one"}`, "<lookup><key>one</key></lookup>",
		"Action: lookup\nAction Input: {\"key\": \"one\"}",
		`[lookup(key="one"), lookup(key="two")]`, "lookup(key='one')\nlookup(key='two')", `[Tool call: lookup({"key":"one"})]`,
		`<tools>{"name":"lookup","arguments":{}}</tools>`, "{\"arguments\":{},\"name\":\"lookup\"}\n</tool_call>",
		`<tool_call name="lookup">{"key":"one"}</tool_call>`, `call:lookup{key:<escape>one<escape>}`,
		`{"name":"lookup","arguments":{"key":"one"}`, `{'name': 'lookup', 'arguments': {'key': 'one'}}`,
		`<think>A key.</think> <tool_call>{"name":"lookup","arguments":{}}</tool_call>`,
		strings.Repeat("```json\n{\"name\":\"lookup\",\"arguments\":{}}\n```\n", 2),
	} {
		if !tool.LooksLikeCall(text, offered) || tool.LooksLikeCall(text, nil) {
			t.Errorf("%q is not taken for a call, or is where no tool is offered", text)
		}
	}
	for _, text := range []string{
		"", "lookup", "Lookup (the tool) found nothing.", "lookup(s) failed (twice)", `other(key="one")`, "[]", "{}",
		`<tool_call> is the tag that opens a call, and a call ends with </tool_call>`,
		`Qwen writes <tool_call>{"name":"lookup","arguments":{}}</tool_call>`,
		`<tool_call>{"name":"lookup","arguments":{}}</tool_call> is how Qwen writes a call.`,
		"<tool_call>{}</tool_call>\n\nThat is the form; note the \"name\" field.",
		`lookup(key="one") finds a value (if there is one)`,
		"`lookup(key=\"one\")`", "```python\nlookup(key=\"one\")\n```",
		`{"name":"Ann","arguments":["a"]}`, `{"name":"lookup"}`, `{"name":"lookup","description":"Finds a key","parameters":{}}`,
		`{"name":"lookup","arguments":{}} is what I would send.`, `<user>{"name":"Ann"}</user>`, `{'name': 'Ann', 'arguments': 2}`,
		`<think>lookup(key="one")</think>`, `lookup(key="one"), then(more) words`,
	} {
		if tool.LooksLikeCall(text, offered) {
			t.Errorf("%q is taken for a call", text)
		}
	}
}

func BenchmarkOfferedAmongAThousandTenants(b *testing.B) {
	var names []string
	for i := range 3000 {
		names = append(names, fmt.Sprintf("t%d_%d", i/3, i%3))
	}
	set := setOf(b, names...)
	for b.Loop() {
		set.Offered(tool.Rights{{"t500_*", "t7_1"}})
	}
}
