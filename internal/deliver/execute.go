package deliver

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/turn/tool"
)

// maxDepth bounds hooks that call tools that set off hooks.
const maxDepth = 4

var (
	errTooDeep = &Refusal{Permanent: true, Err: errors.New("errand: hooks and Execute are nested too deeply")}
	// errCannotWait is no *tool.Wait, or the caller of Execute could pass it off as its own.
	errCannotWait = &Refusal{Permanent: true, Err: errors.New("errand: the tool waits for an outcome, which it can do only when the model calls it")}
	errOvertaken  = errors.New("errand: another run of the hook is making the same call")
)

// The states of a recorded call.
const (
	begun  = "begun"
	done   = "done"
	failed = "failed"
)

// Execute runs a call that a hook or a command makes, outside any log. A call
// whose Key has had an effect is not run again. A built-in tool's effect commits
// with its record. Any other tool is recorded before it starts, unless it is idempotent.
func Execute(ctx context.Context, box *tool.Set, call *tool.Call) (string, error) {
	if call.Depth > maxDepth {
		return "", errTooDeep
	}
	t, err := box.Admit(call)
	if err != nil {
		return "", &Refusal{Err: err, Permanent: true}
	}
	if found, text, err := recall(ctx, box.Store, call); found || err != nil {
		return text, err
	}
	once := !t.Repeatable(ctx, call)
	if once {
		if err := box.Store.Commit(ctx, remember(call, begun, "")); err != nil {
			return "", err
		}
	}
	result, err := box.Run(ctx, t, call, func(result tool.Result) error {
		switch {
		case result.Wait != nil:
			return errCannotWait
		case once:
			conclude(ctx, box, call, result)
		case result.Write != nil && result.Write.Statements != nil:
			w := remember(call, done, result.Text)
			w.Include(result.Write)
			return box.Store.Commit(ctx, w)
		}
		return nil
	})
	switch {
	case err != nil:
		return "", err
	case result.IsError:
		return "", toolError(result.Text)
	}
	return result.Text, nil
}

func toolError(text string) error { return errors.New(strings.TrimPrefix(text, "Error: ")) }

// remember starts the write that records a call.
func remember(call *tool.Call, state, result string) *store.Write {
	w := call.Begin()
	w.Require(errOvertaken, `INSERT INTO errand.executed (key, workspace, conversation, at, arguments, state, result)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`,
		call.Key, w.Workspace, call.Chat.Conversation(), time.Now().UnixMilli(), chat.Digest(call.Arguments), state, []byte(result))
	return w
}

// conclude records the outcome of a call that was begun. Its caller gets the outcome in any case.
func conclude(ctx context.Context, box *tool.Set, call *tool.Call, result tool.Result) {
	state := done
	if result.IsError {
		state = failed
	}
	w := &store.Write{Workspace: call.Chat.Workspace()}
	w.Exec(`UPDATE errand.executed SET state = $2, result = $3 WHERE key = $1`, call.Key, state, []byte(result.Text))
	if err := box.Store.Commit(ctx, w); err != nil {
		box.Logger.Error("errand: the result of Execute was not recorded", "tool", call.Name, "error", err)
	}
}

// recall returns what an earlier run's call came to. No further run can change that, so its errors are permanent.
func recall(ctx context.Context, s *store.Store, call *tool.Call) (found bool, text string, err error) {
	var arguments, state string
	found, err = s.Get(ctx, store.Select(`SELECT arguments, state, result FROM errand.executed WHERE key = $1`, call.Key).To(&arguments, &state, &text))
	switch {
	case !found || err != nil:
		return false, "", err
	case arguments != chat.Digest(call.Arguments):
		err = fmt.Errorf("errand: %s was not run, since an earlier run of this hook or command called it with other arguments", call.Name)
	case state == done:
		return true, text, nil
	case state == failed:
		err = toolError(text)
	default:
		err = fmt.Errorf("errand: an earlier call of %s was cut off; whether it took effect is unknown", call.Name)
	}
	return true, "", &Refusal{Err: err, Permanent: true}
}
