package suite

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/model"
)

type refundArgs struct {
	Cents int `json:"cents"`
}

func refundTool(refunds *list, approval errand.Approval) errand.Tool {
	tool := errand.DefineTool("refund", "", func(_ context.Context, tc *errand.ToolContext, in refundArgs) (string, error) {
		refunds.add(fmt.Sprint(tc.UserID, " ", in.Cents))
		return fmt.Sprint("refunded ", in.Cents), nil
	})
	tool.Approval = &approval
	return tool
}

func refundOf(cents int) model.Call {
	return model.Call{Name: "refund", Arguments: fmt.Sprintf(`{"cents":%d}`, cents)}
}

func TestOnlySomeCallsWaitAndOnlyTheSenderDecides(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		var refunds list
		cfg.Tools = []errand.Tool{refundTool(&refunds, errand.Approval{When: errand.Args(func(in refundArgs) bool { return in.Cents > 100 })})}
		w := start(t, cfg, calls(refundOf(500), refundOf(5), refundOf(600)))
		has(t, w.SayMessage(inGroup("ann", "g", "refund")), `{"cents":500}`, `{"cents":600}`)
		equal(t, refunds.String(), "ann 5")
		first, second := w.Messenger.Replies()[0].Approval, w.Messenger.Replies()[1].Approval
		has(t, w.chat(inGroup("bob", "g", "meanwhile")), "waiting for approval")

		has(t, w.SayMessage(inGroup("bob", "g", "/approve "+first)), "someone else's")
		has(t, w.Say("eve", "/approve "+first), "No approval request")
		has(t, w.SayMessage(inGroup("ann", "g", "/approve")), "Several requests", first, second)
		is(t, w.Agent().Approvals().Approve(t.Context(), first, errand.Decider{UserID: "sam", Staff: true}), errand.ErrNotEntitled)

		w.Crash()
		w.model.Then(say("denied"), say("paid"))
		equal(t, w.SayMessage(inGroup("ann", "g", " /Deny  "+second)), "denied")
		has(t, w.lastMessage(), "was denied", "not run")
		equal(t, w.SayMessage(inGroup("ann", "g", "/approve")), "paid")
		has(t, w.prompt(), "was approved", "tool: refunded 500")
		has(t, w.SayMessage(inGroup("ann", "g", "/approve "+second)), "has been decided")
		equal(t, refunds.String(), "ann 5|ann 500")
	})
}

func TestStaffDecideWhereTheToolSaysSo(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		var refunds, requests list
		cfg.Commands.Off = true
		cfg.IsStaff = func(_ context.Context, c errand.Chat) bool { return c.UserID == "sam" }
		cfg.Hooks.OnApprovalRequested = func(_ context.Context, _ hc, r errand.ApprovalRequest) error { requests.add(r.Code); return nil }
		cfg.Tools = []errand.Tool{refundTool(&refunds, errand.Approval{
			Staff: true, Describe: errand.Args(func(in refundArgs) string { return fmt.Sprint("A refund of ", in.Cents) }),
		})}
		w := start(t, cfg, calls(refundOf(7)), say("paid"))
		has(t, w.Say("ann", "refund"), "staff", "A refund of 7")
		has(t, w.Say("ann", "/approve"), "someone else's")
		var pending []string
		for r, err := range w.Agent().Approvals().Pending(t.Context()) {
			ok(t, err)
			pending = append(pending, r.Code)
		}
		equal(t, fmt.Sprint(pending), fmt.Sprint(requests.all()))

		equal(t, w.Say("sam", "/approve "+pending[0]), "paid")
		equal(t, w.Messenger.Replies()[2].ChatID+" "+refunds.String(), "ann ann 7")
		r := must(w.Agent().Approvals().Get(t.Context(), pending[0]))
		equal(t, fmt.Sprint(r.Status, " ", r.DecidedBy, " ", r.Decided.IsZero()), "approved sam false")
		is(t, w.Agent().Approvals().Deny(t.Context(), r.Code, errand.Decider{UserID: "tom", Staff: true}), errand.ErrDecided)
	})
}

func TestAnExpiredRequestIsADenial(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		var refunds list
		cfg.Tools = []errand.Tool{refundTool(&refunds, errand.Approval{})}
		w := start(t, cfg, calls(refundOf(7)), say("too late"))
		w.Say("ann", "refund")
		equal(t, w.Advance(24*time.Hour-time.Second), "")
		equal(t, w.Advance(time.Second), "too late")
		has(t, w.lastMessage(), "expired")
		has(t, w.Say("ann", "/approve "+w.Messenger.Replies()[0].Approval), "expired")
		equal(t, refunds.String(), "")
	})
}

func TestOneCallCannotBeApprovedTwice(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		var refunds list
		cfg.Tools = []errand.Tool{refundTool(&refunds, errand.Approval{})}
		w := start(t, cfg, calls(refundOf(5), model.Call{Name: "refund", Arguments: `{ "cents": 5 }`}), calls(refundOf(5), refundOf(6)), calls(refundOf(5)))
		once(t, w.SayMessage(inGroup("ann", "g", "refund")), "needs your approval")
		w.SayMessage(inGroup("ann", "g", "refund, I said"))
		w.SayMessage(inGroup("bob", "g", "mine too"))
		asked := w.Messenger.Replies()

		w.model.Then(say("paid"), say("once"))
		equal(t, w.SayMessage(inGroup("ann", "g", "/approve "+asked[1].Approval)), "paid\nonce")
		has(t, w.lastMessage(), asked[0].Approval, "cancelled")
		has(t, w.SayMessage(inGroup("ann", "g", "/approve "+asked[0].Approval)), "has been decided")
		equal(t, refunds.String(), "ann 5")
		equal(t, len(gathered(t, w.Agent().Approvals().Pending(t.Context()))), 2)
	})
}

func TestAnApprovalShowsNoSecret(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		var got list
		run := func(_ context.Context, _ *errand.ToolContext, arguments json.RawMessage) (string, error) {
			got.add(string(arguments))
			return "sent", nil
		}
		cfg.Tools = []errand.Tool{
			{Name: "send", Run: run, Approval: &errand.Approval{}},
			{Name: "post", Run: run, Approval: &errand.Approval{Describe: func(arguments json.RawMessage) string { return string(arguments) }}},
		}
		const arguments = `{"to":"bob","note":"my pin is zebra-77","auth":{"apiKey":"k\"ey-123"}}`
		w := start(t, cfg, call("send", arguments), say("done"), call("post", `{"note":"zebra-77"}`))
		ok(t, w.Agent().Memories().Set(t.Context(), chatOf("ann"), errand.Memory{Key: "pin", Value: "zebra-77", Secret: true}))
		asked := w.Say("ann", "send it")
		has(t, asked, `"to":"bob"`, "my pin is")
		lacks(t, asked, "zebra-77", "ey-123")
		w.Approve()
		equal(t, got.String(), arguments)
		lacks(t, w.Say("ann", "post it"), "zebra-77")
	})
}

func TestARepeatThatWasUnderWayWhenItsCallWasApprovedIsCancelled(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		var refunds list
		slow := newGate()
		cfg.Tools = []errand.Tool{refundTool(&refunds, errand.Approval{})}
		w := start(t, cfg, calls(refundOf(5)), slow.before(calls(refundOf(5))), say("Refunded."), say("Only once."))
		w.Say("ann", "refund me")
		w.Post(from("ann", "please refund me"))
		<-slow.entered
		w.Post(from("ann", "/approve"))
		slow.open()
		w.Settle()
		has(t, w.lastMessage(), "was cancelled")
		w.Say("ann", "/approve")
		equal(t, refunds.String(), "ann 5")
	})
}
