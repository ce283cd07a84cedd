package main

import (
	"context"
	"fmt"

	"github.com/errand/errand"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/fromenv"
)

// sharedKey marks a store that has been open to a bot's users.
const sharedKey = "errand/serve/shared"

// start starts the agent. It refuses the demo model wherever there may be users
// besides the owner, since an agent runs the turns of everybody in its store.
func (s *setup) start(ctx context.Context, botHasUsers bool) (*errand.Agent, error) {
	checked := make(chan struct{})
	if s.demo {
		if database().URL != "" {
			return nil, noDemo("does not run on Postgres, where it would answer other users")
		} else if botHasUsers {
			return nil, noDemo("does not answer a bot's users")
		}
		s.Provider = heldBack{s.Provider, checked}
	}
	agent, err := errand.New(s.Config)
	if err != nil {
		return nil, err
	}
	var shared bool
	if botHasUsers {
		err = agent.State().Set(ctx, sharedKey, "1")
	} else if s.demo {
		_, shared, err = agent.State().Get(ctx, sharedKey)
	}
	if shared {
		err = noDemo("does not run on data that a bot's users share; name another folder with --data")
	}
	if err != nil {
		now, cancel := context.WithCancel(ctx)
		cancel()
		_ = agent.Shutdown(now) // the next start takes up what this cuts off
		return nil, err
	}
	close(checked)
	return agent, nil
}

func noDemo(why string) error {
	return fmt.Errorf("%w; the demo model %s", fromenv.ErrNotConfigured, why)
}

// heldBack answers nothing until the store is checked, as waiting turns begin with the agent.
type heldBack struct {
	model.Provider
	checked <-chan struct{}
}

func (h heldBack) Generate(ctx context.Context, req *model.Request) (*model.Response, error) {
	select {
	case <-h.checked:
		return h.Provider.Generate(ctx, req)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
