package command

import (
	"context"
	"strings"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/base/words"
	"github.com/errand/errand/internal/wait"
)

// Deciding returns /approve and /deny.
func (b *Builtins) Deciding() []*Command {
	return []*Command{
		{Name: "approve", Usage: "[CODE]", Description: "Approve a request", Run: b.decide(true)},
		{Name: "deny", Usage: "[CODE]", Description: "Deny a request", Run: b.decide(false)},
	}
}

func (b *Builtins) decide(approve bool) func(context.Context, *Request) (*words.Phrase, error) {
	return func(ctx context.Context, r *Request) (*words.Phrase, error) {
		address := r.Message.Chat
		by := wait.Decider{UserID: address.UserID, Staff: b.IsStaff != nil && b.IsStaff(ctx, address)}
		request, err := b.pick(ctx, address, by, r.Args)
		if err != nil {
			return nil, err
		}
		// The turn that follows answers in the request's conversation, which may be another.
		r.Queued = request.Chat.Conversation() == address.Conversation() && request.Within == nil
		var ask string
		if r.Queued {
			ask = r.Message.Ask
		}
		return nil, b.Waits.Decide(ctx, r.Write, &request, approve, by, ask)
	}
}

// pick finds the request that a decision means. Others' codes look like no code at all.
func (b *Builtins) pick(ctx context.Context, address chat.Address, by wait.Decider, code string) (wait.Request, error) {
	if code != "" {
		request, err := b.Waits.Get(ctx, strings.Trim(code, "`. "))
		if err == nil && request.Chat.Workspace() != address.Workspace() && !request.MayBeDecidedBy(by) {
			err = errandtype.ErrNoRequest
		}
		return request, err
	}
	open, err := b.Waits.InChat(ctx, wait.Approval, address)
	if err != nil {
		return wait.Request{}, err
	}
	var own []wait.Request
	var codes []string
	for _, request := range open {
		if request.MayBeDecidedBy(by) {
			own, codes = append(own, request), append(codes, request.Code)
		}
	}
	switch {
	case len(own) == 1:
		return own[0], nil
	case len(own) > 1:
		return wait.Request{}, words.New("approval.several", "Several requests are open, so add one of their codes: {codes}.", "codes", strings.Join(codes, ", "))
	case len(open) > 0:
		return wait.Request{}, errandtype.ErrNotEntitled
	}
	return wait.Request{}, words.New("approval.none", "Nothing is waiting for approval.")
}
