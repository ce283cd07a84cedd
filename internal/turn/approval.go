package turn

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/base/guard"
	"github.com/errand/errand/internal/base/words"
	"github.com/errand/errand/internal/builtin/memory"
	"github.com/errand/errand/internal/deliver"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/store/codec"
	"github.com/errand/errand/internal/turn/inbox"
	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/internal/wait"
	"github.com/errand/errand/model"
)

func (t *turn) needsApproval(c clearance) bool {
	rule := c.tool.ApprovalOf(t.ctx, c.call)
	if rule == nil || rule.When == nil {
		return rule != nil
	}
	needed, err := consult(t, rule.When, c.call.Call)
	if err != nil {
		t.Logger.Error("errand: Approval.When failed, so approval is asked for", "tool", c.call.Name, guard.Attr(err))
	}
	return needed || err != nil
}

// awaitApproval returns the interim result of a call that needs approval, with the code that
// its request will have. earlier are the results that its step has so far.
func (t *turn) awaitApproval(c clearance, i int, earlier []*journal.Entry) (*journal.Entry, error) {
	var opening []string
	for _, e := range earlier {
		if e.Approval == "" {
			continue
		}
		if isSameCall(c.call.Siblings[e.Call], c.call.Call) {
			return resultEntry(i, tool.Failed("not run: it repeats the call of approval request "+e.Approval+". If it is needed twice, make it again after that has run")), nil
		}
		opening = append(opening, e.Approval)
	}
	code, err := t.Waits.NewCode(t.ctx, t.msg.Chat.Workspace(), opening)
	if _, full := errors.AsType[*errandtype.LimitError](err); full {
		return resultEntry(i, tool.Failed("not run: it needs approval, and "+err.Error())), nil
	}
	return &journal.Entry{Kind: journal.Result, Call: i, Approval: code,
		Text: "Not run yet: waiting for approval (request " + code + "). A later message will give the outcome; do not make this call again."}, err
}

// consult calls one of an approval's functions, which may panic or hang.
func consult[T any](t *turn, f func(json.RawMessage) T, call model.Call) (T, error) {
	ctx, cancel := context.WithTimeout(t.ctx, checkTimeout)
	defer cancel()
	return guard.Await(ctx, t.Tools.Crew, func() (T, error) { return f(json.RawMessage(call.Arguments)), nil })
}

// askApproval opens the step's requests, and ends the turn by telling the chat of
// each, and of those that its sub-agents have opened.
func (t *turn) askApproval() error {
	if t.msg.Standalone { // it has no conversation for the decision to go on in
		return t.fail(errandtype.ReasonApproval, nil)
	}
	w, step := t.claim.Begin(), t.log.Turn.Step
	mask, err := memory.Masker(t.ctx, t.Store, t.msg.Chat.Workspace(), step.Calls)
	if err != nil {
		return err
	}
	var asks []journal.Ask
	for i, result := range step.Results {
		asks = append(asks, result.Asks...)
		if result.Approval == "" {
			continue
		}
		ask, err := t.openApproval(w, t.call(step.Calls, t.log.Turn.Steps, i), result.Approval, mask)
		if err != nil {
			return t.fail(errandtype.ReasonWithheld, err)
		}
		asks = append(asks, ask)
	}
	notice := &journal.Entry{Kind: journal.Notice, Asks: asks}
	for _, ask := range asks {
		notice.Text = journal.Paragraphs(notice.Text, ask.Text)
	}
	outcome := inbox.Outcome{Text: journal.Paragraphs(t.log.Turn.Said, notice.Text), Asks: true}
	err = t.end(w, ending{Outcome: outcome, asks: asks}, notice)
	if errors.Is(err, wait.ErrTaken) { // by another workspace, in the moment since the code was drawn
		return t.fail(errandtype.ReasonInternal, err)
	}
	return err
}

// credential matches a JSON field whose name says that its text is a secret.
var credential = regexp.MustCompile(`(?i)((?:password|passphrase|secret|credentials?|authorization|(?:api|access|private|secret)[_-]?key|` +
	`(?:api|access|auth|bearer|refresh|session)[_-]?token)"\s*:\s*)"(?:[^"\\]|\\.)+"`)

// openApproval fails if the reply check withholds what would be asked. mask hides the workspace's secrets.
func (t *turn) openApproval(w *store.Write, call *tool.Call, code string, mask func(string) string) (journal.Ask, error) {
	rule := &tool.Approval{Staff: true} // the strictest, for a tool that a deploy has changed
	public := false
	if found, err := t.Tools.Resolve(call.Name, nil); err == nil {
		rule, public = cmp.Or(found.ApprovalOf(t.ctx, call), rule), found.Public
	}
	r := t.waitFor(call.Call, rule.Expires)
	r.Code, r.Staff, r.Description = code, rule.Staff, t.describe(rule, call.Call)
	r.Action = chat.Digest(call.Name, sorted(call.Arguments))
	t.Waits.Add(w, r)
	t.Events.Emit(w, t.scope, deliver.Event{Kind: deliver.ApprovalRequested, Record: codec.Encode(r)})
	// What is hidden cannot be approved, so a user who decides sees all of the arguments but the secrets.
	shown := call.Name
	if public || !r.Staff {
		shown += " " + mask(codec.Unescaped(credential.ReplaceAllString(call.Arguments, `$1"`+memory.Masked+`"`)))
	}
	action, err := t.screen(cmp.Or(mask(r.Description), fenced(shown)))
	if r.Staff {
		return journal.Ask{Text: t.say(words.New("approval.staff", "This is waiting for approval by our staff (request {code}):\n\n{action}", "code", code, "action", action))}, err
	}
	return journal.Ask{Code: code, Text: t.say(words.New("approval.ask",
		"This needs your approval:\n\n{action}\n\nReply `/approve {code}` or `/deny {code}`.", "code", code, "action", action))}, err
}

func (t *turn) describe(rule *tool.Approval, call model.Call) string {
	if rule.Describe == nil {
		return ""
	}
	text, err := consult(t, rule.Describe, call)
	if err != nil {
		t.Logger.Error("errand: Approval.Describe failed", "tool", call.Name, guard.Attr(err))
	}
	return text
}
