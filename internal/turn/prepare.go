package turn

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/guard"
	"github.com/errand/errand/internal/deliver"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/model"
)

const (
	// prepareTimeout bounds one call of the program's profile or prompt function, and
	// prepareFor how long its errors are retried.
	prepareTimeout = time.Minute
	prepareFor     = 5 * time.Minute
)

// A programError comes from the program's profile or prompt function.
type programError struct{ error }

func (e programError) Unwrap() error { return e.error }

// prepare settles the profile, the tools and the system prompt, and starts to
// show progress. A resumed turn keeps what it had.
func (t *turn) prepare(resumed bool) error {
	resumed = resumed && !t.log.Turn.Unprepared
	own, err := t.choose(resumed)
	if err == nil {
		err = t.setPrompt(own, resumed)
	}
	if failure, ok := errors.AsType[programError](err); ok {
		return t.retryPreparing(failure.error, resumed)
	}
	if err != nil {
		return err
	}
	t.openDraft()
	// A restart could choose otherwise, unless all comes from Config. And a follower sees only what is stored.
	if !resumed && (t.Prepare != nil || t.Prompt != nil || t.Memories != nil || t.MCP != nil || t.taken != nil || t.Followers.Followed(t.place.Key)) {
		return t.record(t.claim.Begin())
	}
	return nil
}

// retryPreparing parks the turn after an error of the program's, unless that cannot pass or has lasted too long.
func (t *turn) retryPreparing(cause error, resumed bool) error {
	since := cmp.Or(t.log.Turn.DownSince, time.Now())
	_, panicked := errors.AsType[*guard.Panic](cause)
	if panicked || deliver.IsPermanent(cause) || time.Since(since) >= prepareFor {
		return t.fail(errandtype.ReasonPrompt, cause)
	}
	t.Logger.Warn("errand: a turn could not be prepared; it will be retried", guard.Attr(cause))
	setback := journal.Unprepared
	if resumed {
		setback = journal.Down
	}
	pause := max(min(max(time.Since(since), 250*time.Millisecond), 30*time.Second), min(deliver.RetryDelay(cause), prepareFor))
	return t.postpone(setback, cause, since, time.Now().Add(pause))
}

// pick asks the program for the turn's profile.
func (t *turn) pick() (errandtype.Profile, error) {
	question := t.question()
	return callProgram(t, func(ctx context.Context) (errandtype.Profile, error) { return t.Prepare(ctx, t.msg, question) })
}

// question returns the text that the turn answers, without the runtime's headers.
func (t *turn) question() string {
	var said []string
	for _, unanswered := range t.msg.Said {
		said = append(said, unanswered.Text)
	}
	if t.msg.FromUser() || t.msg.Firing != nil {
		for _, m := range t.log.Messages[t.log.Index(t.log.Turn.First):] {
			if _, text, _ := strings.Cut(m.Text, "\n"); m.Role == model.RoleUser {
				said = append(said, text)
			}
		}
	}
	return strings.Join(said, "\n")
}

// callProgram calls a function of the program's, which may fail, panic or hang.
func callProgram[T any](t *turn, f func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(t.ctx, prepareTimeout)
	defer cancel()
	value, err := guard.Await(ctx, t.Tools.Crew, func() (T, error) { return f(ctx) })
	if err != nil {
		return value, cmp.Or(t.ctx.Err(), error(programError{err}))
	}
	return value, nil
}
