// Support adds an agent to a shop's net/http service. Customers chat at /chat/
// and look their orders up, and staff approve refunds at /staff.
//
// It needs a model's key and STAFF_PASSWORD. The shop's own sign-in is a
// stand-in: the customers are ada and bob, with any password.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/console"
	"github.com/errand/errand/model/fromenv"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	shop := newShop(os.Getenv("STAFF_PASSWORD"))
	if shop.staffPassword == "" {
		return errors.New("set STAFF_PASSWORD, with which staff sign in to approve refunds")
	}
	provider, err := fromenv.Provider("")
	if err != nil {
		return err
	}
	agent, err := errand.New(config(shop, provider))
	if err != nil {
		return err
	}
	defer agent.Close()
	handler, err := routes(shop, agent)
	if err != nil {
		return err
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	server := &http.Server{Addr: "127.0.0.1:8080", Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { server.Close() })
	fmt.Printf("Customers: http://%s/\nStaff:     http://%[1]s/staff\n", server.Addr)
	if err := server.ListenAndServe(); ctx.Err() == nil {
		return err
	}
	return nil
}

func routes(shop *shop, agent *errand.Agent) (http.Handler, error) {
	staffPages, err := console.New(agent, console.Config{Authorize: shop.staff, Challenge: `Basic realm="staff"`})
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", shop.home) // the service as it was
	mux.Handle("/chat/", agent)
	mux.Handle("/staff", staffPages)
	return mux, nil
}
