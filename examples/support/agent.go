package main

import (
	"context"
	"fmt"

	"github.com/errand/errand"
	"github.com/errand/errand/channel/web"
	"github.com/errand/errand/model"
)

type orderArgs struct {
	OrderID string `json:"order_id" jsonschema:"such as A-1001"`
}

type refundArgs struct {
	orderArgs
	Cents  int    `json:"cents" jsonschema:"the amount to refund"`
	Reason string `json:"reason" jsonschema:"for the member of staff who decides"`
}

// The tools take the customer from tc.UserID, which the shop's sign-in gave.
// It is never an argument, since a customer can talk a model into any argument.
func config(shop *shop, provider model.Provider) errand.Config {
	lookup := errand.DefineTool("order_lookup", "Look up one of the customer's orders.",
		func(_ context.Context, tc *errand.ToolContext, in orderArgs) (order, error) {
			return shop.order(tc.UserID, in.OrderID)
		})
	lookup.Idempotent = true

	refund := errand.DefineTool("refund", "Refund all or part of an order, once staff approve.",
		func(_ context.Context, tc *errand.ToolContext, in refundArgs) (string, error) {
			return "Refunded.", shop.refund(tc.IdempotencyKey, tc.UserID, in.OrderID, in.Cents)
		})
	refund.Idempotent = true // safe only because the shop honours the key
	refund.Approval = &errand.Approval{Staff: true, Describe: errand.Args(func(in refundArgs) string {
		return fmt.Sprintf("A refund of $%.2f on order %s.", float64(in.Cents)/100, in.OrderID)
	})}

	return errand.Config{
		Provider:     provider,
		SystemPrompt: "You are a shop's support agent. Look an order up before you discuss or refund it. Be brief.",
		Tools:        []errand.Tool{lookup, refund},
		Channels:     []errand.Channel{web.New(web.Config{User: shop.customer, SignIn: "/", Title: "Support"})},
		Streaming:    errand.Streaming{Enabled: true},
		// Customers get the two tools and no more, and a bounded share of the bill.
		Features: errand.Features{NoMemory: true, NoArtifacts: true, NoScheduling: true, NoMCP: true},
		Commands: errand.CommandConfig{Without: []string{"debug", "tools", "reset"}},
		Limits:   errand.Limits{DailyTokens: 200_000},
	}
}
