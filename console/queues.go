package console

import (
	"fmt"
	"strings"
	"time"

	"github.com/errand/errand/internal/approval"
	"github.com/errand/errand/internal/chat"
	"github.com/errand/errand/internal/inbox"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/outbox"
	"github.com/errand/errand/model"
)

func (v *visit) running() (any, error) {
	rows, err := v.Inbox.Running(v.ctx, v.query.Get("after"), readSize)
	if err != nil {
		return nil, err
	}
	rows = cut(v, rows, func(c inbox.Current) string { return c.Chat.Conversation() })
	return maskEach(v, rows, func(c inbox.Current) (chat.Address, []model.Call) { return c.Chat, nil })
}

func (v *visit) approvals() (any, error) {
	return v.pageOfRequests(v.query.Get("after"), func(last approval.Request) ([]approval.Request, error) {
		return v.Approvals.Pending(v.ctx, last, readSize)
	})
}

func (v *visit) requests(workspace, after string) ([]masked[approval.Request], error) {
	return v.pageOfRequests(after, func(last approval.Request) ([]approval.Request, error) {
		return v.Approvals.History(v.ctx, workspace, last, readSize)
	})
}

// pageOfRequests reads a list whose key is a request's expiry, a dot and its code.
func (v *visit) pageOfRequests(after string, list func(last approval.Request) ([]approval.Request, error)) ([]masked[approval.Request], error) {
	expires, code, _ := strings.Cut(after, ".")
	millis, err := number(expires, 0)
	if err != nil {
		return nil, err
	}
	rows, err := list(approval.Request{Expires: time.UnixMilli(millis), Code: code})
	if err != nil {
		return nil, err
	}
	rows = cut(v, rows, func(r approval.Request) string { return fmt.Sprint(r.Expires.UnixMilli(), ".", r.Code) })
	return maskEach(v, rows, func(r approval.Request) (chat.Address, []model.Call) { return r.Chat, []model.Call{r.Call} })
}

type delivery struct {
	outbox.Stuck
	// Withheld keeps the text of a letter off the page when it may have outlived
	// a reset, which forgets what was secret.
	Withheld bool
}

func (v *visit) deliveries() (any, error) {
	stuck, err := v.Outbox.Stuck(v.ctx, v.query.Get("after"), readSize)
	if err != nil {
		return nil, err
	}
	var rows []delivery
	for _, s := range cut(v, stuck, func(s outbox.Stuck) string { return s.Key }) {
		outline, err := journal.OutlineOf(v.ctx, v.Store, s.To.Conversation())
		if err != nil {
			return nil, err
		}
		rows = append(rows, delivery{s, outline == nil || outline.First.After(s.Since)})
	}
	return maskEach(v, rows, func(d delivery) (chat.Address, []model.Call) { return d.To, nil })
}
