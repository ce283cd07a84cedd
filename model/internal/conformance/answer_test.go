package conformance

import (
	"strings"
	"testing"

	"github.com/errand/errand/model"
)

var twoCalls = []model.Call{tideCall("call_a", "Brest"), tideCall("call_b", `Åland "north"`)}

func TestAnswers(t *testing.T) {
	for name, a := range map[string]answer{
		"text":       {text: "At 06:40 <local> & rising 🌊\n\t\"quoted\"\u2028"},
		"long text":  {text: strings.Repeat("ebb and flood ", 20_000)},
		"nothing":    {},
		"calls":      {calls: twoCalls},
		"everything": {reasoning: "private", text: "One moment.", calls: twoCalls},
		"no args":    {calls: []model.Call{{ID: "call_a", Name: "tide", Arguments: "{}"}}},
		"length":     {text: "The tide is", stop: model.StopLength},
		"refusal":    {text: "I can't help with that.", stop: model.StopRefusal},
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, apis, func(t *testing.T, s *server, req *model.Request) {
				_, resp := s.exchange(req, a)
				equal(t, "role", resp.Message.Role, model.RoleAssistant)
				equal(t, "text", resp.Message.Text, a.text)
				equal(t, "calls", resp.Message.Calls, a.calls)
				equal(t, "stop", resp.Stop, a.stop)
				equal(t, "usage", resp.Usage, servedUsage)
				equal(t, "model", resp.Model, servedModel)
			})
		})
	}
}

// Anthropic has no stop reason for a filter.
func TestFilteredAnswer(t *testing.T) {
	bothWays(t, []api{chatAPI, responsesAPI}, func(t *testing.T, s *server, req *model.Request) {
		_, resp := s.exchange(req, answer{text: "The", stop: model.StopFiltered})
		equal(t, "stop", resp.Stop, model.StopFiltered)

		resp, err := s.ask(req, fails(400, report("", "content_filter", "Azure filtered the prompt.")))
		if err != nil || resp.Stop != model.StopFiltered {
			t.Errorf("a filtered prompt: got %+v, %v", resp, err)
		}
	})
}

func TestStreamShowsTheTextSoFar(t *testing.T) {
	each(t, apis, func(t *testing.T, s *server) {
		var shown []string
		req := question(true)
		req.OnText = func(text string) { shown = append(shown, text) }
		s.exchange(req, answer{reasoning: "private", text: "High at six", calls: twoCalls})
		equal(t, "partials", strings.Join(shown, "|"), "High|High at |High at six")
	})
}

func TestCutCallKeepsItsBrokenArguments(t *testing.T) {
	each(t, apis, func(t *testing.T, s *server) {
		cut := answer{calls: []model.Call{{ID: "call_a", Name: "tide", Arguments: `{"port":"Br`}}, stop: model.StopLength}
		_, resp := s.exchange(question(true), cut)
		equal(t, "calls", resp.Message.Calls, cut.calls)
		equal(t, "stop", resp.Stop, model.StopLength)
	})
}

func TestReasoningGoesBackByPosition(t *testing.T) {
	bothWays(t, apis, func(t *testing.T, s *server, req *model.Request) {
		_, resp := s.exchange(req, answer{reasoning: "sealed", text: "Looking.", calls: twoCalls})
		resp.Message.Calls[1].ID = "repaired_by_the_agent"
		extend(req, resp.Message)
		sent, _ := s.exchange(req, answer{text: "06:40"})
		equal(t, "transcript", sent.transcript, []entry{
			{"system", "", req.System},
			{"user", "", req.Messages[0].Text},
			{"reasoning", "", "sealed"},
			{"assistant", "", "Looking."},
			{"call", "tide", twoCalls[0].Arguments},
			{"call", "tide", twoCalls[1].Arguments},
			{"result", "", "06:40"},
			{"result", "", "06:40"},
		})
	})
}

func TestDamagedOpaqueDataIsLeftOut(t *testing.T) {
	bothWays(t, apis, func(t *testing.T, s *server, req *model.Request) {
		_, resp := s.exchange(req, answer{reasoning: "sealed", calls: twoCalls})
		resp.Message.Opaque.Data = resp.Message.Opaque.Data[:10]
		extend(req, resp.Message)
		sent, _ := s.exchange(req, answer{text: "06:40"})
		equal(t, "calls and reasoning", len(only(sent.transcript, "call", "reasoning")), len(twoCalls))
	})
}
