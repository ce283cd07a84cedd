package errandtest

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/errand/errand"
)

// Approve approves the one open request, as staff or as its sender, whichever it
// asks for. It returns replies as Say does.
func (r *Rig) Approve() string {
	r.t.Helper()
	return r.decide(errand.Approvals.Approve)
}

// Deny is like Approve.
func (r *Rig) Deny() string {
	r.t.Helper()
	return r.decide(errand.Approvals.Deny)
}

func (r *Rig) decide(how func(errand.Approvals, context.Context, string, errand.Decider) error) string {
	r.t.Helper()
	var open []errand.ApprovalRequest
	err := r.Do(func(a *errand.Agent) error {
		open = nil
		for request, err := range a.Approvals().Pending(r.t.Context()) {
			if err != nil {
				return err
			}
			open = append(open, request)
		}
		return nil
	})
	if err != nil || len(open) != 1 {
		r.t.Fatalf("errandtest: want one open approval request, found %d (%v)", len(open), err)
	}
	by := errand.Decider{UserID: open[0].Chat.UserID}
	if open[0].Staff {
		by = errand.Decider{UserID: staffID, Staff: true}
	}
	return r.repliesTo(func() {
		// After a crash, the first attempt may turn out to have been the decision.
		err := r.Do(func(a *errand.Agent) error { return how(a.Approvals(), r.t.Context(), open[0].Code, by) })
		if err != nil && !errors.Is(err, errand.ErrDecided) {
			r.t.Fatal(err)
		}
	})
}

// Complete gives the call that waits under key its result, and returns replies as Say does.
func (r *Rig) Complete(key, result string) string {
	r.t.Helper()
	tries := 0
	return r.drive(func(ctx context.Context, a *errand.Agent) error {
		tries++
		err := a.Complete(ctx, key, result)
		if tries > 1 && errors.Is(err, errand.ErrWaitOver) { // the try before the crash did commit
			return nil
		}
		return err
	})
}

// TakeOver has staff take a user's conversation over, and returns replies as Say does.
func (r *Rig) TakeOver(userID string) string {
	r.t.Helper()
	return r.drive(func(ctx context.Context, a *errand.Agent) error {
		return a.Staff().TakeOver(ctx, chatOf(userID), staffID)
	})
}

// StaffSay sends the staff's reply to a user, and returns replies as Say does.
func (r *Rig) StaffSay(userID, text string) string {
	r.t.Helper()
	id := rand.Text()
	return r.drive(func(ctx context.Context, a *errand.Agent) error {
		return a.Staff().ReplyOnce(ctx, chatOf(userID), staffID, id, text)
	})
}

// HandBack gives a user's conversation back to the agent, and returns replies as Say does.
func (r *Rig) HandBack(userID string) string {
	r.t.Helper()
	return r.drive(func(ctx context.Context, a *errand.Agent) error { return a.Staff().HandBack(ctx, chatOf(userID)) })
}

const staffID = "staff"

func chatOf(userID string) errand.Chat { return errand.Chat{Platform: Platform, UserID: userID} }

func (r *Rig) drive(act func(context.Context, *errand.Agent) error) string {
	r.t.Helper()
	return r.repliesTo(func() {
		r.t.Helper()
		if err := r.Do(func(a *errand.Agent) error { return act(r.t.Context(), a) }); err != nil {
			r.t.Fatal(err)
		}
	})
}
