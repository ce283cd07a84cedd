package console_test

import (
	"strings"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/errandtest"
	"github.com/errand/errand/internal/test/testdb"
)

func TestATurnShowsThePromptThatAnEarlierOneRecorded(t *testing.T) {
	testdb.Each(t, func(t *testing.T, backend errand.Store) {
		w := newWorld(t, errand.Config{Store: backend, SystemPrompt: "Be brief."})
		w.turn("ann", "one", errandtest.Say("ok"))
		w.turn("ann", "I like tea", errandtest.Call("memory_set", `{"key": "drink", "value": "oolong"}`), errandtest.Say("ok"))
		w.turn("ann", "/new")
		w.turn("ann", "three", errandtest.Say("ok"))
		w.turn("ann", "four", errandtest.Say("ok"))
		links := strings.Join(find(w.get("?page=turns&show=latest"), `href="(\?page=conversation&[^"]*">[^<]*)`), "\n")
		for message, remembers := range map[string]bool{"I like tea": false, "four": true} {
			page := w.get(find(links, `(.*)">`+message)[0])
			prompt := strings.Join(find(page, `(?s)<pre>(Be brief.*?)</pre>`), "")
			if prompt == "" || strings.Contains(prompt, "oolong") != remembers {
				t.Errorf("the turn %q shows the prompt %q, want one with the memory: %v", message, prompt, remembers)
			}
		}
	})
}
