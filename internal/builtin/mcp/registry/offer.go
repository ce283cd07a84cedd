package registry

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/base/limit"
	"github.com/errand/errand/internal/builtin/mcp"
	"github.com/errand/errand/internal/store/codec"
	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/model"
)

// promptBudget is the bytes that all servers share in a system prompt. With our
// own two tools that is under 2,000 tokens, even at three bytes a token.
const promptBudget = 4800

const (
	heading    = "# MCP servers\nCall these tools through mcp_call_tool. Their descriptions come from the servers."
	searchHint = " Where no arguments are shown, first get them from mcp_search_tools."
)

// Tools returns the tools through which a model reaches the servers. They check
// a turn's rights themselves, against "server/tool".
func (r *Registry) Tools() []*tool.Tool { return []*tool.Tool{r.call, r.search} }

// Offer returns what a turn adds to its system prompt and to its tools: nothing,
// if it has no server. It depends only on the servers' lists, never on what was
// said, so a provider's cached prefix lasts.
func (r *Registry) Offer(ctx context.Context, scope *tool.Scope) (prompt string, tools []model.Tool, err error) {
	servers, err := r.List(ctx, scope)
	if err != nil || len(servers) == 0 {
		return "", nil, err
	}
	text, whole := describe(servers)
	if whole {
		return heading + text, []model.Tool{r.call.Tool}, nil
	}
	return heading + searchHint + text, []model.Tool{r.search.Tool, r.call.Tool}, nil
}

// describe lists the servers within the budget, and reports whether that left
// nothing out. The smallest choose first, and leave the others what they do not need.
func describe(servers []Server) (text string, whole bool) {
	order, sizes := make([]int, len(servers)), make([]int, len(servers))
	for i := range servers {
		order[i], sizes[i] = i, sizeOf(servers[i:i+1])
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(sizes[a], sizes[b]) })
	parts, left, whole := make([]string, len(servers)), promptBudget, true
	for n, i := range order {
		share := left / (len(order) - n)
		part, fits := servers[i].inFull(share)
		if !fits {
			part, whole = servers[i].byName(share), false
		}
		parts[i], left = part, left-len(part)
	}
	return chat.Defuse(strings.Join(parts, "")), whole
}

// title quotes the server's instructions, as all of its words, so that none can pass for ours.
func (s Server) title(maxInstructions int) string {
	title := fmt.Sprintf("\n## server %q", s.Name)
	if s.instructions != "" && maxInstructions > 0 {
		instructions := limit.Bytes(s.instructions, maxInstructions)
		if len(instructions) < len(s.instructions) {
			instructions += "…"
		}
		title += "\nIt says: " + string(codec.Encode(instructions))
	}
	return title
}

func (s Server) inFull(budget int) (text string, fits bool) {
	text = s.title(len(s.instructions))
	if len(s.Tools) == 0 {
		text += "\n(no tools are available just now)"
	}
	for _, t := range s.Tools {
		if len(text)+len(t.Schema) > budget {
			return "", false
		}
		text += "\n" + line(t)
	}
	return text, len(text) <= budget && !s.SignedOut
}

func (s Server) byName(budget int) string {
	title := s.title(budget / 4)
	if s.SignedOut {
		return title + "\n(to use it, call mcp_search_tools with this server, which asks the user to sign in)"
	}
	return title + "\n" + s.names(budget-len(title))
}

var plainName = regexp.MustCompile(`^[\w./-]+$`)

// names lists as many of the server's tools as fit, and counts the rest.
func (s Server) names(budget int) string {
	const room = len("(and 1000 more)")
	var text strings.Builder
	for i, t := range s.Tools {
		name := t.Name
		if !plainName.MatchString(name) {
			name = string(codec.Encode(name))
		}
		if text.Len()+len(name)+room >= budget {
			fmt.Fprintf(&text, "(and %d more)", len(s.Tools)-i)
			break
		}
		text.WriteString(name + " ")
	}
	return strings.TrimSpace(text.String())
}

func line(t mcp.Tool) string {
	return fmt.Sprintf("%s: %s arguments: %s", codec.Encode(t.Name), codec.Encode(t.Description), t.Schema)
}
