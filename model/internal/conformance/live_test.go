package conformance

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/fromenv"
)

func TestLive(t *testing.T) {
	if os.Getenv("ERRAND_LIVE") != "1" {
		t.Skip("set ERRAND_LIVE=1 and a provider's key to call a real model")
	}
	provider, err := fromenv.Provider(os.Getenv("ERRAND_PROVIDER"))
	if err != nil {
		t.Fatal(err)
	}
	toolLoop(t, provider, cmp.Or(os.Getenv("ERRAND_MODEL"), model.Auto))
}

func TestLiveCheckPassesOnStandIns(t *testing.T) {
	each(t, apis, func(t *testing.T, s *server) {
		s.script = []reply{s.says(fullAnswer), s.says(answer{text: "At 06:40."})}
		toolLoop(t, s.provider, model.Auto)
	})
}

// toolLoop asks for a call in a whole answer, and streams the answer to its result.
func toolLoop(t *testing.T, provider model.Provider, name string) {
	req := question(false)
	req.Model = name
	req.Messages[0].Text = "Use the tool to find the next high tide at Brest, and repeat the time exactly as it gives it."
	first, err := provider.Generate(t.Context(), req)
	if err != nil || len(first.Message.Calls) == 0 {
		t.Fatalf("got %+v, %v; want a call", first, err)
	}
	extend(req, first.Message)

	var shown string
	req.OnText = func(text string) { shown = text }
	second, err := provider.Generate(t.Context(), req)
	if err != nil || !strings.Contains(second.Message.Text, "6:40") {
		t.Fatalf("got %+v, %v; want the tool's result", second, err)
	}
	equal(t, "streamed text", shown, second.Message.Text)
	if first.Usage.Input == 0 || second.Usage.Output == 0 {
		t.Errorf("usage is missing: %+v, %+v", first.Usage, second.Usage)
	}
	t.Logf("%s answered %q, using %+v", second.Model, second.Message.Text, first.Usage.Add(second.Usage))
}
