package errandtest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/model"
)

// A referee checks each request, to whichever provider. It repeats an answer that a
// crash kept from being recorded, so that a script is the same with and without the crash.
type referee struct {
	t       testing.TB
	planned bool

	mu       sync.Mutex
	given    map[string]model.Response // by request
	previous map[string]model.Response // before the restart
}

// watchAll puts the referee before every provider that cfg names or chooses.
func (r *referee) watchAll(cfg *errand.Config) {
	cfg.Provider = r.watch(cfg.Provider)
	cfg.Subagents = slices.Clone(cfg.Subagents)
	for i := range cfg.Subagents {
		cfg.Subagents[i].Profile.Provider = r.watch(cfg.Subagents[i].Profile.Provider)
	}
	if prepare := cfg.Prepare; prepare != nil {
		cfg.Prepare = func(ctx context.Context, turn errand.TurnInfo) (errand.Profile, error) {
			profile, err := prepare(ctx, turn)
			profile.Provider = r.watch(profile.Provider)
			return profile, err
		}
	}
}

func (r *referee) watch(p model.Provider) model.Provider {
	if p == nil {
		return nil
	}
	return watched{r, p}
}

func (r *referee) restarted() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.previous, r.given = r.given, map[string]model.Response{}
}

func (r *referee) replay(request string) (model.Response, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	resp, ok := r.previous[request]
	delete(r.previous, request)
	return resp, ok
}

type watched struct {
	*referee
	provider model.Provider
}

// CanSearch has errand.New judge the provider itself.
func (w watched) CanSearch() bool { return model.CanSearch(w.provider) }

func (w watched) Generate(ctx context.Context, req *model.Request) (*model.Response, error) {
	if err := checkRequest(req); err != nil {
		w.t.Errorf("errandtest: an invalid request: %v\n%s", err, Transcript(*req))
	}
	var key string
	if w.planned {
		key = Transcript(*req)
		if resp, ok := w.replay(key); ok {
			return Respond(resp).Generate(ctx, req)
		}
	}
	resp, err := w.provider.Generate(ctx, req)
	if errors.Is(err, errScriptOver) {
		w.t.Errorf("%v:\n%s", err, Transcript(*req))
	}
	if w.planned && err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.given[key] = *resp
	}
	return resp, err
}
