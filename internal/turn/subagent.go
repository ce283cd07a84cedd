package turn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/deliver"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/turn/inbox"
	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/internal/wait"
)

// recheckAfter only bounds a parked parent's sleep: its sub-agent's last write wakes it.
const recheckAfter = time.Hour

const subagentPrompt = "Do the task that you are given. Your last answer is your report."

const reportComesLater = "The sub-agent is still at work, and its report comes later, in a new message. Until then go on without it, and do not make the call again."

type taskArgs struct {
	Task string `json:"task" jsonschema:"what to do, with all that it needs to know: it sees nothing else"`
}

// SubagentTool returns the tool that stands for a sub-agent. It only checks the
// call: the turn starts the sub-agent as it records the result.
func SubagentTool(sub errandtype.Subagent) *tool.Tool {
	return tool.Builtin(sub.Name, sub.Description, func(_ context.Context, call *tool.Call, in taskArgs) (string, error) {
		if call.Depth > 0 {
			return "", errors.New("only the model can call a sub-agent")
		}
		if strings.TrimSpace(in.Task) == "" {
			return "", errors.New("task is empty")
		}
		return reportComesLater, nil
	})
}

// delegate adds to w the statements that start a sub-agent, and makes e the record of that.
func (t *turn) delegate(w *store.Write, e *journal.Entry, call *tool.Call, sub errandtype.Subagent) {
	to := &inbox.Delegation{
		Name: sub.Name, Code: wait.SubagentCode(t.msg.Within, call.Key), Depth: 1, Inherited: t.profile, Background: sub.Background,
		Firing: t.firing(), Task: t.scope.Description,
	}
	to.Inherited.Context = ""
	if within := t.msg.Within; within != nil {
		to.Depth, to.Background = within.Depth+1, to.Background || within.Background
	}
	e.Wait, e.Effect = to.Code, journal.WentThrough
	if !sub.Background {
		to.Watched, e.Kind, e.Text, e.Effect = t.watched(), journal.Delegated, "", ""
	}
	r := t.waitFor(call.Call, 0)
	r.Awaited = !sub.Background
	t.Waits.Delegate(w, r, to, gjson.Get(call.Arguments, "task").String())
}

// chooseAsSubagent is choose for a sub-agent, whose profile lies over its parent's.
func (t *turn) chooseAsSubagent() (prompt string, err error) {
	inherited := t.msg.Within.Inherited
	sub, known := t.Subagents[t.msg.Within.Name]
	if !known {
		if t.mayBeDeploying() {
			return "", queue.ErrUnknown
		}
		return "", programError{&deliver.Refusal{Permanent: true, Err: errors.New("the sub-agent is no longer in Config.Subagents")}}
	}
	profile := overlay(inherited, sub.Profile)
	profile.Account, profile.Budget = inherited.Account, inherited.Budget
	if recorded := t.log.Turn.Choice; recorded != nil {
		profile = *recorded
	}
	t.use(profile, sub.Profile.Provider)
	// A later turn, as after an approval, loses the rights that its user has lost since.
	later := t.msg.Kind != "" || t.msg.Decision != nil
	if later && t.log.Turn.Choice == nil && t.Prepare != nil {
		var current errandtype.Profile
		current, err = t.pick()
		profile.Rights = append(slices.Clip(profile.Rights), overlay(journal.Choice{}, current).Rights...)
		t.use(profile, sub.Profile.Provider)
	}
	if err == nil && sub.Profile.Provider == nil {
		err = t.recoverProvider()
	}
	if err == nil && t.log.Turn.Choice == nil {
		t.add(&journal.Entry{Kind: journal.Chosen, Choice: &profile})
	}
	return cmp.Or(sub.Profile.SystemPrompt, subagentPrompt), err
}

// collect records the reports of the step's sub-agents, and parks while any is to come.
func (t *turn) collect() error {
	step := t.log.Turn.Step
	var results []*journal.Entry
	working := false
	for i, result := range step.Results {
		if result != nil {
			continue
		}
		r, err := t.Waits.Find(t.ctx, step.Delegated[i])
		e := &journal.Entry{Kind: journal.Result, Call: i, Wait: step.Delegated[i], Effect: journal.WentThrough}
		switch {
		case err != nil:
			return err
		case r == nil || r.Status == wait.Cancelled:
			e = resultEntry(i, interrupted)
		case !r.Awaited: // it waits for something itself
			e.Text, e.Asks = reportComesLater, r.Asks
		case r.Status != wait.Open:
			e.Text, e.IsError, e.Passed = t.reportText(r.Report), r.Report.IsError, r.Report.Usage
		default:
			working = true
			continue
		}
		results = append(results, e)
	}
	if len(results) > 0 {
		if err := t.record(t.claim.Begin(), results...); err != nil {
			return err
		}
	}
	if working {
		return t.park(time.Now().Add(recheckAfter))
	}
	return nil
}

// report adds to w what the end of a sub-agent's turn means for its parent, and
// returns the asks that no parent will put to the chat. It reports only when it has
// nothing left to wait for.
func (t *turn) report(w *store.Write, e ending) (unasked []journal.Ask, err error) {
	code := t.msg.Within.Code
	r, err := t.Waits.Find(t.ctx, code)
	if r == nil || r.Status != wait.Open {
		return nil, err
	}
	// A wait leaves the open ones as its outcome is queued, so this order misses none.
	waiting, err := t.Waits.AnyWithin(t.ctx, t.msg.Chat, code)
	if err != nil {
		return nil, err
	}
	queued, err := t.claim.Behind(t.item, 1)
	if !e.Asks && !waiting && len(queued) == 0 {
		report := inbox.Report{Text: cmp.Or(e.report, e.Text), IsError: e.Failure != nil, Usage: e.usage}
		if report.IsError {
			report.Text = journal.Paragraphs("Error: the sub-agent did not finish ("+string(e.Failure.Reason)+").", t.log.Turn.Said, t.effects())
		}
		t.Waits.Finish(w, r, report)
		return nil, err
	}
	if !r.Awaited {
		unasked = e.asks
	}
	t.Waits.Postpone(w, r, e.usage, e.asks)
	return unasked, err
}
