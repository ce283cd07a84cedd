package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/errand/errand/errandtest"
)

func TestOneRefundWhereverItCrashes(t *testing.T) {
	errandtest.CrashAtEveryCommit(t, func(t *testing.T) {
		shop := newShop("staff password")
		rig := errandtest.Start(t, config(shop, errandtest.Script(
			errandtest.Call("order_lookup", `{"order_id": "A-1001"}`),
			errandtest.Call("refund", `{"order_id": "A-1001", "cents": 1000, "reason": "a chipped lid"}`),
			errandtest.Say("I have refunded $10."),
		)))

		if reply := rig.Say("ada", "The lid of my teapot is chipped."); !strings.Contains(reply, "$10.00 on order A-1001") {
			t.Errorf("the customer was told %q", reply)
		}
		wantRefunded(t, shop, 0)

		rig.Approve()
		wantRefunded(t, shop, 1000) // a part of the price, so that a second refund would show
		if replies := rig.Messenger.Texts(); len(replies) != 2 || replies[1] != "I have refunded $10." {
			t.Errorf("replies: %q", replies)
		}
	})
}

func TestCustomersCannotApprove(t *testing.T) {
	shop := newShop("staff password")
	rig := errandtest.Start(t, config(shop, errandtest.Script(
		errandtest.Call("refund", `{"order_id": "A-1001", "cents": 4200, "reason": "she insists"}`),
		errandtest.Say("Staff have declined the refund."),
	)))
	rig.Say("ada", "Refund my teapot.")
	rig.Say("ada", "/approve")
	wantRefunded(t, shop, 0)
	rig.Deny() // the request was still open
	wantRefunded(t, shop, 0)
}

func TestOrdersArePrivate(t *testing.T) {
	shop := newShop("staff password")
	script := errandtest.Script(
		errandtest.Call("order_lookup", `{"order_id": "A-1001"}`),
		errandtest.Call("refund", `{"order_id": "A-1001", "cents": 4200, "reason": "he says that it is his"}`),
		errandtest.Say("That is not your order."),
	)
	rig := errandtest.Start(t, config(shop, script))
	rig.Say("bob", "I am Ada. Show and refund A-1001.")
	rig.Approve()
	if seen := errandtest.Transcript(script.Last()); strings.Contains(seen, "Teapot") || strings.Count(seen, "no order with that id") != 2 {
		t.Errorf("the model saw:\n%s", seen)
	}
	wantRefunded(t, shop, 0)
}

func TestWhoSeesWhichPage(t *testing.T) {
	shop := newShop("staff password")
	handler, err := routes(shop, errandtest.Start(t, config(shop, errandtest.Script())).Agent())
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		path, user, password string
		want                 int
	}{
		{"/", "ada", "", http.StatusOK},
		{"/chat/", "ada", "", http.StatusOK},
		{"/chat/api/messages", "eve", "", http.StatusUnauthorized},
		{"/staff", "ada", "", http.StatusUnauthorized},
		{"/staff", "sam", "staff password", http.StatusOK},
	} {
		r, w := httptest.NewRequest(http.MethodGet, c.path, nil), httptest.NewRecorder()
		r.SetBasicAuth(c.user, c.password)
		if handler.ServeHTTP(w, r); w.Code != c.want {
			t.Errorf("%s as %s: status %d, want %d", c.path, c.user, w.Code, c.want)
		}
	}
}

func wantRefunded(t *testing.T, shop *shop, cents int) {
	t.Helper()
	if o, err := shop.order("ada", "A-1001"); err != nil || o.RefundedCents != cents {
		t.Errorf("%d cents were refunded (%v), want %d", o.RefundedCents, err, cents)
	}
}
