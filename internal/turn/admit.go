package turn

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/base/limit"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/model"
)

const (
	// maxCalls is how many calls of one answer are run.
	maxCalls = 256
	// The same call with the same result is pointed out the third time, and one with side effects is not run a fifth.
	remarkAtRepeat = 3
	refuseAtRepeat = 5
)

var (
	errTooManyCalls = fmt.Errorf("not run: an answer may make at most %d calls", maxCalls)
	errRepeated     = errors.New("not run: this identical call has already been made four times, with the same result. Do something else, or answer")
	errOvertaken    = errors.New("not run: the user has written again, so read that first")
	notInName       = regexp.MustCompile(`[^A-Za-z0-9_-]`)
)

// A clearance is a call that is recorded as started, and has passed its checks.
type clearance struct {
	tool *tool.Tool
	call *tool.Call
}

// call returns a step's call as a tool gets it. Its key comes from the turn's
// random id and its place in the turn.
func (t *turn) call(calls []model.Call, step, i int) *tool.Call {
	return &tool.Call{Scope: t.scope, Call: calls[i], Siblings: calls, Key: chat.Digest(t.msg.Turn, strconv.Itoa(step), strconv.Itoa(i))}
}

// recordCalls records an answer that makes calls. Those that will not run get
// their results in the same commit, so that no restart can judge them otherwise.
func (t *turn) recordCalls(answer *journal.Entry) error {
	steering, err := t.steering()
	if err != nil {
		return err
	}
	answer.Held = t.draining()
	var results []*journal.Entry
	cleared := make([]clearance, len(answer.Calls))
	for i := range answer.Calls {
		c, fault := t.admit(answer.Calls, i)
		if len(steering) > 0 {
			fault = errOvertaken
		}
		result, err := t.hold(c, i, fault, results)
		if err != nil {
			return err
		}
		if result != nil {
			results = append(results, result)
		} else {
			cleared[i] = c
		}
	}
	w, anyCleared := t.claim.Begin(), len(results) < len(answer.Calls)
	if !anyCleared {
		t.trace(w, answer.Calls, results)
	}
	if err := t.record(w, append([]*journal.Entry{answer}, results...)...); err != nil {
		return err
	}
	t.draft.settle(t.log.Turn.Said, t.log.Turn.Steps+1)
	if anyCleared && !answer.Held {
		t.cleared = cleared
	}
	return nil
}

// admit makes an answer's call one that every provider accepts back, mended if it
// is nearly right. It returns why the call cannot run, if it cannot.
func (t *turn) admit(calls []model.Call, i int) (clearance, error) {
	made := &calls[i]
	made.ID = strings.ToValidUTF8(made.ID, "")
	if strings.TrimSpace(made.ID) == "" || t.log.HasCall(made.ID) || slices.ContainsFunc(calls[:i], func(c model.Call) bool { return c.ID == made.ID }) {
		made.ID = "call_" + rand.Text()
	}
	made.Arguments = cmp.Or(strings.TrimSpace(strings.ToValidUTF8(made.Arguments, "\uFFFD")), "{}")
	call := t.call(calls, t.log.Turn.Steps+1, i)
	found, err := t.Tools.Admit(call)
	if err != nil {
		if _, unknown := t.Tools.Resolve(made.Name, t.scope.Rights); unknown != nil && t.MCP != nil {
			err = t.MCP.Redirect(t.ctx, call, err)
		}
		made.Name = cmp.Or(limit.Bytes(notInName.ReplaceAllString(made.Name, "_"), 64), "unnamed")
		if made.Arguments[0] != '{' || !json.Valid([]byte(made.Arguments)) {
			made.Arguments = "{}"
		}
		return clearance{}, err
	}
	*made = call.Call
	same, _ := t.repeats(*made)
	for _, sibling := range calls[:min(i, maxCalls)] {
		same += store.Flag(isSameCall(sibling, *made))
	}
	switch {
	case i >= maxCalls:
		err = errTooManyCalls
	case same+1 >= refuseAtRepeat && (found.Builtin || !found.Repeatable(t.ctx, call)):
		err = errRepeated
	}
	return clearance{found, call}, err
}

// hold returns the result of a call that does not run now, for a fault or for want
// of approval, or else nil. earlier are the results that its step has so far.
func (t *turn) hold(c clearance, i int, fault error, earlier []*journal.Entry) (*journal.Entry, error) {
	if fault == nil && t.needsApproval(c) {
		return t.awaitApproval(c, i, earlier)
	}
	if fault == nil {
		return nil, nil
	}
	return resultEntry(i, tool.Failed(fault.Error())), nil
}

// repeats returns the last result that an identical call had in this turn, and how many in a row had it.
func (t *turn) repeats(call model.Call) (count int, result string) {
	for _, made := range slices.Backward(t.log.Turn.Made) {
		if !isSameCall(made.Call, call) || made.Result.Text == tool.Failed(errRepeated.Error()).Text {
			continue
		}
		if count > 0 && made.Result.Text != result {
			break
		}
		count, result = count+1, made.Result.Text
	}
	return count, result
}

func isSameCall(a, b model.Call) bool {
	return a.Name == b.Name && (a.Arguments == b.Arguments || sorted(a.Arguments) == sorted(b.Arguments))
}

// sorted returns JSON with its fields in order and no spaces.
func sorted(arguments string) string {
	value := jsontext.Value(arguments)
	if value.Format(jsontext.ReorderRawObjects(true)) != nil {
		return arguments
	}
	return string(value)
}

// remarkOnRepeat returns what the model is told beside a result that it has had twice before.
func (t *turn) remarkOnRepeat(call model.Call, result string) string {
	if count, last := t.repeats(call); count+1 < remarkAtRepeat || last != result {
		return ""
	}
	return "[From the system: you have repeated this identical call, and got the same result each time. Do not make it again; try something else, or answer.]"
}
