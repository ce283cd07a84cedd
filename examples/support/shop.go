package main

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
)

// A shop stands in for the service that the agent joins. It knows nothing of
// errand, and keeps in memory what a real one has in its database.
type shop struct {
	staffPassword string

	mu       sync.Mutex
	orders   map[string]order
	refunded map[string]bool // by idempotency key
}

type order struct {
	customer      string
	Item          string `json:"item"`
	Status        string `json:"status"`
	PaidCents     int    `json:"paid_cents"`
	RefundedCents int    `json:"refunded_cents"`
}

func newShop(staffPassword string) *shop {
	return &shop{staffPassword: staffPassword, refunded: map[string]bool{}, orders: map[string]order{
		"A-1001": {customer: "ada", Item: "Teapot", Status: "delivered", PaidCents: 4200},
		"B-2002": {customer: "bob", Item: "Desk lamp", Status: "shipped", PaidCents: 8900},
	}}
}

func (s *shop) order(customer, id string) (order, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.find(customer, id)
}

// find treats another customer's order like one that does not exist.
func (s *shop) find(customer, id string) (order, error) {
	if o, ok := s.orders[id]; ok && o.customer == customer {
		return o, nil
	}
	return order{}, errors.New("this customer has no order with that id")
}

// refund pays once for each key, as payment services do.
func (s *shop) refund(key, customer, id string, cents int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	o, err := s.find(customer, id)
	if err != nil || s.refunded[key] {
		return err
	}
	if left := o.PaidCents - o.RefundedCents; cents < 1 || cents > left {
		return fmt.Errorf("%d cents cannot be refunded: %d are left of the payment", cents, left)
	}
	o.RefundedCents += cents
	s.orders[id], s.refunded[key] = o, true
	return nil
}

// customer checks no password. A real shop looks its session up here.
func (s *shop) customer(r *http.Request) (string, error) {
	name, _, _ := r.BasicAuth()
	if name = strings.ToLower(name); name != "ada" && name != "bob" {
		return "", errors.New("not signed in")
	}
	return name, nil
}

func (s *shop) staff(r *http.Request) (name string, ok bool) {
	name, password, ok := r.BasicAuth()
	return name, ok && subtle.ConstantTimeCompare([]byte(password), []byte(s.staffPassword)) == 1
}

func (s *shop) home(w http.ResponseWriter, r *http.Request) {
	if _, err := s.customer(r); err != nil {
		w.Header().Set("WWW-Authenticate", `Basic realm="shop"`)
		http.Error(w, "Sign in as ada or bob.", http.StatusUnauthorized)
		return
	}
	fmt.Fprint(w, `<!doctype html><title>Shop</title><p>Order A-1001 is Ada's, and B-2002 is Bob's. <a href="/chat/">Ask support</a>`)
}
