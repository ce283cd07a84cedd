package tool

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"time"

	"github.com/errand/errand/internal/base/guard"
	"github.com/errand/errand/internal/base/telemetry"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/model"
)

var legalName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// A Set holds an agent's tools.
type Set struct {
	Store          *store.Store
	Telemetry      *telemetry.Telemetry
	Crew           *guard.Crew
	Logger         *slog.Logger
	Timeout        time.Duration
	MaxResultBytes int
	// Before, which can refuse a call, and After may be nil.
	Before func(ctx context.Context, call *Call) error
	After  func(ctx context.Context, call *Call, result Result) error
	// Masker returns the function that hides a workspace's secrets.
	Masker func(ctx context.Context, workspace string, calls []model.Call) (func(string) string, error)

	byName   map[string]*Tool
	offer    Offer    // in the order of adding
	index    []listed // the same tools, by name
	unlisted []string // the tools that are in no Offer, and check rights themselves
}

// Add adds a tool, and offers it to every workspace if offered is true.
func (s *Set) Add(t *Tool, offered bool) error {
	if !legalName.MatchString(t.Name) {
		return fmt.Errorf("the name %q is not 1 to 64 of A-Z, a-z, 0-9, _ and -", t.Name)
	}
	if s.byName[t.Name] != nil {
		return fmt.Errorf("the name %q is taken by another tool, or by a built-in one", t.Name)
	}
	if err := t.compile(); err != nil {
		return fmt.Errorf("the schema of %q: %w", t.Name, err)
	}
	if s.byName == nil {
		s.byName = map[string]*Tool{}
	}
	s.byName[t.Name] = t
	if !offered {
		s.unlisted = append(s.unlisted, t.Name)
		return nil
	}
	entry := listed{t.Name, len(s.offer.Tools), Offer{}.With(t.Tool).Digest}
	s.index = slices.Insert(s.index, s.firstFrom(t.Name), entry)
	s.offer = s.offer.With(t.Tool)
	return nil
}

// Admit returns a call's tool, and mends the call's name and arguments, or says
// what is wrong.
func (s *Set) Admit(call *Call) (*Tool, error) {
	t, err := s.Resolve(call.Name, call.Rights)
	if err != nil {
		return nil, err
	}
	call.Name = t.Name
	arguments, err := t.schema.Mend(mendSyntax(call.Arguments))
	if err != nil {
		return nil, err
	}
	call.Arguments = arguments
	return t, nil
}
