package errand

import (
	"context"
	"encoding/json"
	"iter"
	"time"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/wait"
)

// An Approval has a tool's calls wait for a person. The turn ends by telling the
// chat what is asked, and the decision starts another. The zero value asks the
// sender about every call.
type Approval struct {
	// When picks the calls that need approval. The default is all. See [Args].
	When func(arguments json.RawMessage) bool
	// Describe words what is asked. The default shows the name, and the arguments
	// too if the sender decides or the tool is Public. Secrets are masked either way.
	Describe func(arguments json.RawMessage) string
	// Staff has staff decide, and not the sender.
	Staff bool
	// Expires is when an undecided request is denied. The default is 24 hours.
	Expires time.Duration
}

// Args lets [Approval.When] and [Approval.Describe] take a tool's own argument
// type. A call whose arguments do not fit that type needs approval.
func Args[In, Out any](f func(In) Out) func(json.RawMessage) Out {
	return func(arguments json.RawMessage) Out {
		var in In
		if err := json.Unmarshal(arguments, &in); err != nil {
			panic(err) // the agent recovers, and takes the safe course
		}
		return f(in)
	}
}

// An ApprovalRequest is a call that waits, or waited, for a decision.
type ApprovalRequest struct {
	Code             string
	Chat             Chat
	Call             ToolCall
	Description      string // what Approval.Describe made of the call, or ""
	Meta             map[string]string
	Staff            bool
	Created, Expires time.Time

	Status    string // "open", "approved", "denied", "expired", or "cancelled" with its sub-agent or as a repeat
	DecidedBy string
	Decided   time.Time
}

// A Decider is the person who decides a request: a UserID, who may be Staff. The program vouches for both.
type Decider = errandtype.Decider

// Approvals decides requests from Go.
type Approvals struct{ agent *Agent }

// Approvals returns the agent's approval requests.
func (a *Agent) Approvals() Approvals { return Approvals{a} }

// Get returns the request with a code, or [ErrNoRequest].
func (as Approvals) Get(ctx context.Context, code string) (ApprovalRequest, error) {
	r, err := as.agent.engine.Waits.Get(ctx, code)
	return publicRequest(r), err
}

// Pending yields the open requests of all workspaces, the soonest to expire first.
func (as Approvals) Pending(ctx context.Context) iter.Seq2[ApprovalRequest, error] {
	return pending(ctx, as.agent, wait.Approval, publicRequest)
}

// History yields a workspace's requests, open or not, the last to expire first.
func (as Approvals) History(ctx context.Context, of Chat) iter.Seq2[ApprovalRequest, error] {
	key, err := of.workspace()
	if err != nil {
		return failing[ApprovalRequest](err)
	}
	return converted(store.Pages(listPage, func(last wait.Request, n int) ([]wait.Request, error) {
		return as.agent.engine.Waits.History(ctx, key, last, n)
	}), publicRequest)
}

// Approve has the call run. It fails with [ErrNotEntitled] unless by is the
// sender, or staff where the tool says so, and with [ErrDecided] unless this is
// the first decision.
func (as Approvals) Approve(ctx context.Context, code string, by Decider) error {
	return as.decide(ctx, code, true, by)
}

// Deny is like Approve, but the call never runs.
func (as Approvals) Deny(ctx context.Context, code string, by Decider) error {
	return as.decide(ctx, code, false, by)
}

func (as Approvals) decide(ctx context.Context, code string, approve bool, by Decider) error {
	e, w := as.agent.engine, &store.Write{}
	r, err := e.Waits.Get(ctx, code)
	if err != nil {
		return err
	}
	if err := e.Waits.Decide(ctx, w, &r, approve, by, ""); err != nil {
		return err
	}
	return e.Store.Commit(ctx, w)
}

func publicRequest(r wait.Request) ApprovalRequest {
	return ApprovalRequest{
		Code: r.Code, Chat: Chat(r.Chat), Call: publicCall(r.Call), Meta: r.Meta, Description: r.Description, Staff: r.Staff,
		Created: r.Created, Expires: r.Expires, Status: string(r.Status), DecidedBy: r.Decider, Decided: r.Decided,
	}
}
