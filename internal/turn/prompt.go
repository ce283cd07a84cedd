package turn

import (
	"maps"
	"slices"
	"strings"

	"github.com/errand/errand/internal/builtin/memory"
	"github.com/errand/errand/internal/journal"
)

// setPrompt settles the tools and the system prompt, which begins with own. A
// resumed turn keeps the prompt that it had.
func (t *turn) setPrompt(own string, resumed bool) error {
	servers, err := t.setTools()
	if err != nil {
		return err
	}
	system := t.log.System
	if !resumed {
		system, err = t.withMemories(journal.Paragraphs(strings.ToValidUTF8(own, "\uFFFD"), servers))
	}
	if err != nil {
		return err
	}
	if known, _ := t.log.Known(); system != known && t.log.Summary != "" {
		if err := t.maskSummary(); err != nil {
			return err
		}
	}
	switch {
	case t.offer.Digest == t.log.Tools && system == t.log.System:
	case t.offer.Digest == t.log.Tools && t.alreadySees(system):
		t.log.Know(system)
	default:
		t.add(&journal.Entry{Kind: journal.Prompt, Text: system, Tools: t.offer.Digest})
	}
	return nil
}

// maskSummary takes out of the summary what has been marked secret since it was written.
func (t *turn) maskSummary() error {
	mask, err := memory.Masker(t.ctx, t.Store, t.msg.Chat.Workspace(), nil)
	if err != nil {
		return err
	}
	if masked := mask(t.log.Summary); masked != t.log.Summary {
		t.add(&journal.Entry{Kind: journal.Summary, Text: masked, Floor: t.log.Floor()})
	}
	return nil
}

// hasMemories is false for a sub-agent, or a turn that stands alone, which sees only its task.
func (t *turn) hasMemories() bool { return t.Memories != nil && t.place.Parent == "" }

func (t *turn) withMemories(system string) (string, error) {
	if !t.hasMemories() {
		return system, nil
	}
	memories, err := t.Memories.Prompt(t.ctx, t.msg.Chat.Workspace(), t.scope.Version)
	return journal.Paragraphs(system, memories), err
}

// alreadySees reports whether the conversation's own calls show all that is new in a
// system prompt. The old one then stays, for as long as the provider has it cached.
func (t *turn) alreadySees(system string) bool {
	if !t.hasMemories() || t.log.Cold() || t.log.Trouble.Turns > 0 { // a failed turn may be left out, with its calls
		return false
	}
	known, since := t.log.Known()
	if known == system {
		return true
	}
	oldRest, before := memory.Split(known)
	rest, after := memory.Split(system)
	return rest == oldRest && memory.Explains(since, before, after)
}

// setTools settles what the model is offered, and returns the part of the prompt that lists MCP servers.
func (t *turn) setTools() (servers string, err error) {
	t.scope.Rights = without(t.scope.Rights, t.outOfReach())
	t.offer = t.Tools.Offered(t.scope.Rights)
	if t.MCP == nil {
		return "", nil
	}
	servers, tools, err := t.MCP.Offer(t.ctx, t.scope)
	for _, offered := range tools {
		t.offer = t.offer.With(offered)
	}
	return servers, err
}

// outOfReach lists the tools that make no sense in this kind of turn. One that stands
// alone leaves nothing behind, and the deepest sub-agent has no others.
func (t *turn) outOfReach() (names []string) {
	if within := t.msg.Within; within != nil && within.Depth >= t.SubagentDepth {
		return slices.Collect(maps.Keys(t.Subagents))
	}
	if !t.msg.Standalone {
		return nil
	}
	for _, offered := range t.Tools.Offered(t.scope.Rights).Tools {
		if found, _ := t.Tools.Resolve(offered.Name, nil); found.Builtin {
			names = append(names, offered.Name)
		}
	}
	return names
}
