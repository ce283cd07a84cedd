package turn

import (
	"fmt"
	"strings"

	"github.com/errand/errand/internal/base/limit"
	"github.com/errand/errand/internal/builtin/memory"
	"github.com/errand/errand/internal/deliver"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/model"
)

// trace adds to w the message that /debug shows for a step, whose last results w records.
func (t *turn) trace(w *store.Write, calls []model.Call, last []*journal.Entry) {
	if !t.debug {
		return
	}
	mask, err := memory.Masker(t.ctx, t.Store, t.msg.Chat.Workspace(), calls)
	if err != nil {
		return
	}
	results := make([]string, len(calls))
	if step := t.log.Turn.Step; step != nil && len(step.Open()) > 0 {
		for i, result := range step.Results {
			if result != nil {
				results[i] = result.Text
			}
		}
	}
	for _, result := range last {
		results[result.Call] = result.Text
	}
	lines := make([]string, len(calls))
	for i, call := range calls {
		lines[i] = fmt.Sprintf("%s %s\n→ %s", call.Name, limit.Brief(mask(call.Arguments), 300), limit.Brief(mask(results[i]), 300))
	}
	t.Outbox.Reply(w, deliver.Letter{To: t.msg.Chat, Text: fenced(strings.Join(lines, "\n")), Trace: t.scope.Trace})
}

// fenced returns a Markdown code block that text cannot break out of.
func fenced(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return fence + "\n" + text + "\n" + fence
}
