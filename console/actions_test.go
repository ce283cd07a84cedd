package console_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/errandtest"
	"github.com/errand/errand/internal/test/testdb"
)

func TestDecidesForStaffOnly(t *testing.T) {
	testdb.Each(t, func(t *testing.T, store errand.Store) {
		w := newWorld(t, errand.Config{Store: store})
		// The sender has the operator's id, and still their request is not the console's.
		w.turn(operator, "Help", errandtest.Calls(call("refund", map[string]any{}), call("refund", map[string]any{"order": 2}), call("cancel_order", map[string]any{})))
		page := w.get("?page=approvals")
		wantText(t, page, "cancel_order", "The sender decides.")
		codes := formIDs(page)
		if len(codes) != 2 {
			t.Fatalf("%d requests have buttons", len(codes))
		}
		for r, err := range w.Agent().Approvals().Pending(t.Context()) {
			check(t, err)
			if !r.Staff {
				post(t, w.console, "approve", r.Code, http.StatusForbidden)
			}
		}

		w.model.Then(errandtest.Say("Done"), errandtest.Say("Sorry"))
		post(t, w.console, "approve", codes[0], http.StatusSeeOther)
		post(t, w.console, "deny", codes[1], http.StatusSeeOther)
		post(t, w.console, "approve", codes[1], http.StatusConflict)
		w.Settle()
		for i, status := range []string{"approved", "denied"} {
			if r, _ := w.Agent().Approvals().Get(t.Context(), codes[i]); r.Status != status || r.DecidedBy != operator {
				t.Errorf("the request is %s by %q", r.Status, r.DecidedBy)
			}
		}
		if n := w.refunds.Load(); n != 1 {
			t.Errorf("%d refunds", n)
		}
		wantText(t, w.get("?page=requests&id="+operator), ">approved<", ">denied<", "by <bdi>"+operator)
	})
}

func TestRetriesAndDropsDeliveries(t *testing.T) {
	stick := map[string]func(*world, string){
		"given up": func(w *world, text string) { w.undeliverable("ann", text, "blocked") },
		"retrying": func(w *world, text string) {
			w.Messenger.Refuse(func(errand.Reply) error { return errand.RetryAfter(errors.New("blocked"), time.Hour) })
			w.model.Then(errandtest.Say(text))
			w.Post(errand.Message{UserID: "ann", Text: "Hi"})
			w.Wait("a failure", func() bool { return len(formIDs(w.get("?page=deliveries"))) > 0 })
			w.Messenger.Refuse(nil)
		},
	}
	testdb.Each(t, func(t *testing.T, store errand.Store) {
		w := newWorld(t, errand.Config{Store: store})
		for state, stick := range stick {
			for _, action := range []string{"retry", "drop"} {
				text := state + ", then " + action
				stick(w, text)
				page := w.get("?page=deliveries")
				wantText(t, page, ">"+state+"<", text, "blocked")
				w.Wait("the outbox to rest", func() bool { return send(w.console, form(action, formIDs(page)[0])).Code == http.StatusSeeOther })
				w.Settle()
				if sent := slices.Contains(w.Messenger.Texts(), text); sent != (action == "retry") {
					t.Errorf("%s: sent is %v", text, sent)
				}
				post(t, w.console, action, formIDs(page)[0], http.StatusConflict)
			}
		}
	})
}

func TestStopsOnlyTheTurnThatWasShown(t *testing.T) {
	testdb.Each(t, func(t *testing.T, store errand.Store) {
		w := newWorld(t, errand.Config{Store: store})
		w.hang(errand.Message{UserID: "ann", Text: "First"})
		first := formIDs(w.get("?page=running"))[0]
		post(t, w.console, "stop", first, http.StatusSeeOther)
		w.Settle()

		w.hang(errand.Message{UserID: "ann", Text: "Second"})
		w.model.Then(errandtest.Say("Answered"))
		w.Post(errand.Message{UserID: "ann", Text: "Third"})
		post(t, w.console, "stop", first, http.StatusConflict)
		page := w.get(conversationLink(t, w.console, "ann"))
		wantText(t, page, ">stopped<", "Second", "1 more waiting")

		post(t, w.console, "stop", formIDs(page)[1], http.StatusSeeOther)
		w.Settle()
		if got := w.Messenger.Texts(); len(got) != 3 || !strings.Contains(got[1], "staff") || got[2] != "Answered" {
			t.Errorf("the replies are %q, want two notices that staff stopped a turn, and an answer", got)
		}
	})
}
